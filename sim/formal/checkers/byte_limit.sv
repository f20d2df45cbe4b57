// A frame that enters a queue leaves it within its limit. So a queue is over its limit only after
// an exempt frame or a lowered limit, and from then on takes only exempt frames.
module byte_limit (
    input logic        clk_i,
    input logic        rst_i,
    input logic [32:0] held_i,
    input logic [31:0] limit_i,
    input logic        put_i    // a frame that is not exempt
);
  logic put_q;
  logic [31:0] limit_q;

  always_ff @(posedge clk_i) begin
    put_q   <= put_i && !rst_i;
    limit_q <= limit_i;
  end

  always_comb begin
    if (!rst_i && put_q) begin
      is_kept : assert (held_i <= 33'(limit_q));
      is_reached : cover (held_i == 33'(limit_q) && held_i > 33'(rules_pkg::MostBytes));
    end
  end
endmodule
