// Items come out once each, unchanged, in the order in which they went in. It follows one item,
// which the solver picks, and so speaks for all.
module in_order #(
    parameter int Width = 1,
    parameter int CountBits = 3
) (
    input logic             clk_i,
    input logic             rst_i,
    input logic             put_i,
    input logic [Width-1:0] item_i,
    input logic             valid_i,
    input logic [Width-1:0] head_i,
    input logic             take_i
);
  typedef logic [CountBits-1:0] count_t;

  logic any_pick, watching_q, taken;
  logic [Width-1:0] item_q;
  count_t count_q, ahead_q;

  assign taken = valid_i && take_i;

  always_ff @(posedge clk_i) begin
    count_q <= count_q + count_t'(put_i) - count_t'(taken);
    if (!watching_q) begin
      watching_q <= put_i && any_pick;
      item_q <= item_i;
      ahead_q <= count_q - count_t'(taken);
    end else if (taken) begin
      watching_q <= ahead_q != 0;
      ahead_q <= ahead_q - 1'b1;
    end
    if (rst_i) {count_q, watching_q} <= '0;
  end

  always_comb begin
    if (!rst_i) begin
      invents_nothing : assert (!valid_i || count_q != 0);
      is_followed : assert (!put_i || count_q != '1);
      keeps_order : assert (!(watching_q && valid_i && ahead_q == 0) || head_i == item_q);
      comes_out : cover (watching_q && taken && ahead_q == 0 && count_q > 1);
    end
  end
endmodule
