// A memory channel asks for the words of its ring one after the other, and holds each request.
module walks_ring
  import burette_pkg::*;
(
    input logic     clk_i,
    input logic     rst_i,
    input region_t  region_i,
    input logic     valid_i,
    input logic     ready_i,
    input address_t address_i,
    input address_t next_offset_i  // the design's own, for the lemma
);
  address_t offset_q, following;
  logic stalled_q;

  assign following = 1 + offset_q >= region_i.words ? '0 : offset_q + 1'b1;

  always_ff @(posedge clk_i) begin
    if (valid_i && ready_i) offset_q <= following;
    stalled_q <= valid_i && !ready_i;
    if (rst_i) {offset_q, stalled_q} <= '0;
  end

  always_comb begin
    if (!rst_i) begin
      in_turn : assert (!valid_i || address_i == region_i.base + offset_q);
      holds : assert (valid_i || !stalled_q);
      wraps : cover (valid_i && offset_q != 0 && following == 0);
      lemma : assert (next_offset_i == (valid_i ? following : offset_q) && offset_q != '1);
    end
  end
endmodule
