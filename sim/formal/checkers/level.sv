// A gauge of the register map shows what a queue held in the cycle before.
module level
  import burette_pkg::*;
(
    input logic        clk_i,
    input logic        rst_i,
    input tally_t      shown_i,
    input address_t    packets_i,
    input logic [32:0] bytes_i
);
  tally_t held_q;
  logic   shown_q;

  always_ff @(posedge clk_i) begin
    held_q  <= '{packets: 64'(packets_i), bytes: 64'(bytes_i)};
    shown_q <= !rst_i;
  end

  always_comb if (shown_q && !rst_i) is_right : assert (shown_i == held_q);
endmodule
