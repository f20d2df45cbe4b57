// Every trace starts with a reset. Further ones may come at any time.
module from_reset (
    input logic clk_i,
    input logic rst_i
);
  logic started_q = 1'b0;

  always_ff @(posedge clk_i) started_q <= 1'b1;
  always_comb starts_in_reset : assume (started_q || rst_i);
endmodule
