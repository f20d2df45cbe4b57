// A block's frame_meter takes a beat exactly when valid and ready are both high.
module stream_in #(
    parameter int DataWidth = 0
) (
    input logic                 clk_i,
    input logic                 rst_i,
    input logic [DataWidth-1:0] s_axis_tdata,
    input logic                 s_axis_tlast,
    input logic                 s_axis_tvalid,
    input logic                 s_axis_tready,

    input logic               valid_i,
    input logic [DataWidth:0] beat_i,
    input logic               take_i
);
  one_place #(DataWidth + 1) meter (
      .put_i (s_axis_tvalid && s_axis_tready),
      .item_i({s_axis_tlast, s_axis_tdata}),
      .full_i(valid_i),
      .held_i(beat_i),
      .*
  );

  always_comb if (!rst_i) stalls : cover (s_axis_tvalid && !s_axis_tready);
endmodule
