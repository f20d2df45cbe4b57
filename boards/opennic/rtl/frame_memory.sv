// On-chip memory for the frame port, whose responses may have to wait.
module frame_memory
  import burette_pkg::*;
  import opennic_pkg::*;
#(
    parameter int Words = 4096
) (
    input logic clk_i,
    input logic rst_i,

    input  logic                 wr_valid_i,
    input  address_t             wr_addr_i,
    input  logic [DataWidth-1:0] wr_data_i,
    output logic                 wr_done_o,
    input  logic                 rd_valid_i,
    output logic                 rd_ready_o,
    input  address_t             rd_addr_i,
    output logic                 rsp_valid_o,
    input  logic                 rsp_ready_i,
    output logic [DataWidth-1:0] rsp_data_o
);
  localparam int Depth = 16;  // above the memory's latency, or reads would pause

  typedef logic [$clog2(Depth):0] level_t;

  // The memory cannot stall, so each read reserves a place for its response.
  level_t reserved_q;
  logic read, answered, found_valid;
  logic [DataWidth-1:0] found;

  assign rd_ready_o = reserved_q < level_t'(Depth);
  assign read = rd_valid_i && rd_ready_o;
  assign answered = rsp_valid_o && rsp_ready_i;

  always_ff @(posedge clk_i) begin
    reserved_q <= rst_i ? '0 : reserved_q + level_t'(read) - level_t'(answered);
  end

  on_chip_memory #(
      .Width(DataWidth),
      .Words(Words)
  ) memory (
      .rd_valid_i (read),
      .rsp_valid_o(found_valid),
      .rsp_data_o (found),
      .*
  );

  fifo #(
      .item_t(logic [DataWidth-1:0]),
      .Depth (Depth)
  ) responses (
      .clk_i,
      .rst_i,
      .push_i   (found_valid),
      .item_i   (found),
      .backlog_o(),
      .valid_o  (rsp_valid_o),
      .head_o   (rsp_data_o),
      .pop_i    (answered)
  );
endmodule
