// For Yosys alone, whose SystemVerilog reader does not see the parameters of its own cell library.
(* blackbox *)
module BUFGCE_DIV #(
    parameter integer BUFGCE_DIVIDE = 1,
    parameter SIM_DEVICE = "ULTRASCALE"
) (
    input  I,
    input  CE,
    input  CLR,
    output O
);
endmodule
