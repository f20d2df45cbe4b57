// Chooses each frame's lane at its first beat, since each lane has its own ring of frame memory.
// With every level at 0 this is the published rule: repair waits, and all else is absorbed.
module triage
  import burette_pkg::*;
  import titrator_pkg::*;
(
    input logic        clk_i,
    input logic        decision_clk_i,
    input logic        rst_i,
    input logic [31:0] express_level_i,
    input logic [31:0] spill_level_i,
    input logic [31:0] burst_level_i,
    input logic [31:0] reserve_i,
    input logic [31:0] horizon_i,

    input  logic  beat_i,
    input  logic  last_i,
    input  kind_e kind_i,
    input  rank_e rank_i,
    output lane_e lane_o,

    input logic [31:0] absorber_bytes_i,
    input logic [31:0] residual_bytes_i,
    input logic        buffered_i,         // at a last beat: the frame has entered its lane
    input charge_t     buffered_bytes_i,
    input logic        admitted_i,         // from the shock absorber; never as one is expressed
    input charge_t     admitted_bytes_i,
    input logic        admitted_established_i
);
  lane_e lane_q;
  logic in_frame_q, standing;
  // How far light frames are ahead of the shock absorber. Its bound leaves that half of the link.
  logic [31:0] lead_bytes_q;
  // What the shock absorber has passed on since it was last below half of the spill level.
  logic [31:0] busy_bytes_q;

  // What the shock absorber holds of flows that are not established.
  logic [31:0] growing_bytes_q;

  assign standing = busy_bytes_q >= horizon_i;

  always_comb begin
    automatic logic ranked = kind_i == OTHER && horizon_i != 0;
    // A burst is the doing of growing flows, unless they have only a small part in it. A standing
    // queue is everyone's.
    automatic logic spared =
        rank_i == ESTABLISHED ? !standing : growing_bytes_q < reserve_i;
    automatic logic [31:0] level = ranked && spared ? burst_level_i : spill_level_i;
    if (in_frame_q) lane_o = lane_q;
    else if (kind_i == REPAIR) lane_o = REDUNDANCY;
    else if (ranked && rank_i == LIGHT && residual_bytes_i < express_level_i &&
             (absorber_bytes_i == 0 || lead_bytes_q < express_level_i))
      lane_o = EXPRESS;
    else if (level != 0 && 33'(absorber_bytes_i) + 33'(residual_bytes_i) >= 33'(level))
      lane_o = REDUNDANCY;
    else lane_o = ABSORBER;
  end

  always_ff @(posedge clk_i) begin
    if (beat_i) begin
      lane_q <= lane_o;
      in_frame_q <= !last_i;
    end
    if (rst_i) in_frame_q <= 1'b0;
  end

  always_ff @(posedge decision_clk_i) begin
    if (buffered_i || admitted_i) begin
      growing_bytes_q <= growing_bytes_q +
          (buffered_i && lane_o == ABSORBER && rank_i != ESTABLISHED ? 32'(buffered_bytes_i) : '0) -
          (admitted_i && !admitted_established_i ? 32'(admitted_bytes_i) : '0);
    end
    if (buffered_i && lane_o == EXPRESS) begin
      lead_bytes_q <= absorber_bytes_i == 0 ? '0 : lead_bytes_q + 32'(buffered_bytes_i);
    end else if (admitted_i) begin
      automatic logic [31:0] bytes = 32'(admitted_bytes_i);
      lead_bytes_q <= lead_bytes_q > bytes ? lead_bytes_q - bytes : '0;
      if (absorber_bytes_i - bytes < spill_level_i >> 1) busy_bytes_q <= '0;
      else if (!standing) busy_bytes_q <= busy_bytes_q + bytes;
    end
    if (rst_i) begin
      lead_bytes_q <= '0;
      busy_bytes_q <= '0;
      growing_bytes_q <= '0;
    end
  end
endmodule
