// Registers an AXI-Stream input, and gives each beat the frame's length so far.
module frame_meter
  import burette_pkg::*;
#(
    parameter int DataWidth = 512
) (
    input logic clk_i,
    input logic rst_i,

    input  logic [  DataWidth-1:0] s_axis_tdata,
    input  logic [DataWidth/8-1:0] s_axis_tkeep,
    input  logic                   s_axis_tlast,
    input  logic                   s_axis_tvalid,
    output logic                   s_axis_tready,

    output logic                 valid_o,
    input  logic                 ready_i,
    output logic [DataWidth-1:0] data_o,
    output logic                 last_o,
    output logic                 blank_o,  // a last beat without a byte
    output raw_length_t          length_o
);
  if (!(DataWidth inside {64, 128, 256, 512})) begin : g_check
    $error("DataWidth must be 64, 128, 256 or 512");
  end

  localparam raw_length_t WordBytes = raw_length_t'(DataWidth / 8);
  localparam raw_length_t Saturated = raw_length_t'(1_000_000);

  assign s_axis_tready = !valid_o || ready_i;

  always_ff @(posedge clk_i) begin
    if (s_axis_tready) begin
      valid_o <= s_axis_tvalid;
      if (s_axis_tvalid) begin
        automatic raw_length_t so_far = last_o ? '0 : length_o;
        if (so_far >= Saturated) length_o <= Saturated;
        else if (s_axis_tlast) length_o <= so_far + raw_length_t'($countones(s_axis_tkeep));
        else length_o <= so_far + WordBytes;
        data_o  <= s_axis_tdata;
        last_o  <= s_axis_tlast;
        blank_o <= s_axis_tlast && !s_axis_tkeep[0];
      end
    end
    if (rst_i) begin
      valid_o <= 1'b0;
      last_o <= 1'b0;
      length_o <= '0;
    end
  end
endmodule
