// A pipeline register hands on each item once, unchanged.
module one_place #(
    parameter int Width = 1
) (
    input logic             clk_i,
    input logic             rst_i,
    input logic             put_i,
    input logic [Width-1:0] item_i,
    input logic             full_i,
    input logic [Width-1:0] held_i,
    input logic             take_i
);
  logic full_q;
  logic [Width-1:0] held_q;

  always_ff @(posedge clk_i) begin
    full_q <= !rst_i && (put_i || (full_q && !take_i));
    if (put_i) held_q <= item_i;
  end

  always_comb begin
    if (!rst_i) begin
      holds_what_came : assert (full_i == full_q && (!full_q || held_i == held_q));
      loses_nothing : assert (!put_i || !full_q || take_i);
      invents_nothing : assert (!take_i || full_q);
    end
  end
endmodule
