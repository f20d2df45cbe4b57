// Assumes that a setting changes only in reset.
module set_once #(
    parameter int Width = 1
) (
    input logic             clk_i,
    input logic             rst_i,
    input logic [Width-1:0] value_i
);
  logic [Width-1:0] value_q;

  always_ff @(posedge clk_i) value_q <= value_i;
  always_comb if (!rst_i) stays : assume (value_i == value_q);
endmodule
