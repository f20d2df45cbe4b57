// A block's AXI-Stream output holds each beat until it is taken.
module stream_out
  import burette_pkg::*;
#(
    parameter int DataWidth = 0
) (
    input logic                   clk_i,
    input logic                   rst_i,
    input logic [  DataWidth-1:0] m_axis_tdata,
    input logic [DataWidth/8-1:0] m_axis_tkeep,
    input logic                   m_axis_tlast,
    input time_ns_t               m_axis_tuser,
    input logic                   m_axis_tvalid,
    input logic                   m_axis_tready
);
  logic stalled_q, reset_q;
  logic [DataWidth+DataWidth/8+$bits(time_ns_t):0] beat, beat_q;

  assign beat = {m_axis_tdata, m_axis_tkeep, m_axis_tlast, m_axis_tuser};

  always_ff @(posedge clk_i) begin
    stalled_q <= !rst_i && m_axis_tvalid && !m_axis_tready;
    beat_q <= beat;
    reset_q <= rst_i;
  end

  always_comb begin
    if (!rst_i) begin
      is_quiet_after_reset : assert (!reset_q || !m_axis_tvalid);
      valid_stays : assert (!stalled_q || m_axis_tvalid);
      beat_stays : assert (!stalled_q || beat == beat_q);
      is_taken_after_a_stall : cover (stalled_q && m_axis_tready);
    end
  end
endmodule
