// The link or the titrator as the host runs it. The host's memory and receiver never stall and
// answer at once; saying so here lets Verilator fold the handshakes away.
module hosted
  import burette_pkg::*;
#(
    parameter bit IsTitrator = 1'b0,
    localparam int DataWidth = 512,
    localparam int FrameRings = IsTitrator ? 3 : 1,
    localparam int Queues = IsTitrator ? 3 : 2
) (
    input logic clk_i,
    input logic decision_clk_i,
    input logic reg_clk_i,

    input  time_ns_t now_i,
    output logic     settled_o,
    output logic     idle_o,
    output logic     event_valid_o,
    output time_ns_t event_ns_o,
    output logic     departure_valid_o,
    output time_ns_t departure_ns_o,

    input  logic [  DataWidth-1:0] s_axis_tdata,
    input  logic [DataWidth/8-1:0] s_axis_tkeep,
    input  logic                   s_axis_tlast,
    input  logic                   s_axis_tvalid,
    output logic                   s_axis_tready,

    output logic [  DataWidth-1:0] m_axis_tdata,
    output logic [DataWidth/8-1:0] m_axis_tkeep,
    output logic                   m_axis_tlast,
    output time_ns_t               m_axis_tuser,
    output logic                   m_axis_tvalid,

    output logic                 frame_wr_valid_o,
    output address_t             frame_wr_addr_o,
    output logic [DataWidth-1:0] frame_wr_data_o,
    output logic                 frame_rd_valid_o,
    output address_t             frame_rd_addr_o,
    input  logic [DataWidth-1:0] frame_rsp_data_i,

    output logic     [Queues-1:0]                      desc_wr_valid_o,
    output address_t [Queues-1:0]                      desc_wr_addr_o,
    output logic     [Queues-1:0][DescriptorWidth-1:0] desc_wr_data_o,
    output logic     [Queues-1:0]                      desc_rd_valid_o,
    output address_t [Queues-1:0]                      desc_rd_addr_o,
    input  logic     [Queues-1:0][DescriptorWidth-1:0] desc_rsp_data_i,

    // So that the host need only have memory for the part of each ring that is in use.
    output address_t frame_ring_bases_o  [FrameRings],
    output address_t frame_ring_words_o  [FrameRings],
    output address_t frame_free_offsets_o[FrameRings],
    output address_t desc_ring_bases_o   [Queues],
    output address_t desc_ring_words_o   [Queues],

    input  logic        s_axil_awvalid,
    output logic        s_axil_awready,
    input  logic [ 9:0] s_axil_awaddr,
    input  logic        s_axil_wvalid,
    output logic        s_axil_wready,
    input  logic [31:0] s_axil_wdata,
    output logic        s_axil_bvalid,
    output logic [ 1:0] s_axil_bresp,
    input  logic        s_axil_arvalid,
    output logic        s_axil_arready,
    input  logic [ 9:0] s_axil_araddr,
    output logic        s_axil_rvalid,
    output logic [31:0] s_axil_rdata,
    output logic [ 1:0] s_axil_rresp
);
  // Everything resets to 0, which is also how the model starts.
  wire rst_i = 1'b0;

  wire m_axis_tready = 1'b1;

  wire frame_rsp_ready_o;
  wire frame_wr_ready_i = 1'b1;
  wire frame_wr_done_i = frame_wr_valid_o;
  wire frame_rd_ready_i = frame_rsp_ready_o;
  wire frame_rsp_valid_i = frame_rd_valid_o;

  wire [Queues-1:0] desc_wr_ready_i = '1;
  wire [Queues-1:0] desc_wr_done_i = desc_wr_valid_o;
  wire [Queues-1:0] desc_rd_ready_i = '1;
  wire [Queues-1:0] desc_rsp_valid_i = desc_rd_valid_o;

  wire [2:0] s_axil_awprot = '0;
  wire [2:0] s_axil_arprot = '0;
  wire [3:0] s_axil_wstrb = '1;
  wire s_axil_bready = 1'b1;
  wire s_axil_rready = 1'b1;

  region_t frame_rings[FrameRings], desc_rings[Queues];

  for (genvar ring = 0; ring < FrameRings; ring++) begin : g_frame_ring
    assign frame_ring_bases_o[ring] = frame_rings[ring].base;
    assign frame_ring_words_o[ring] = frame_rings[ring].words;
  end
  for (genvar queue = 0; queue < Queues; queue++) begin : g_desc_ring
    assign desc_ring_bases_o[queue] = desc_rings[queue].base;
    assign desc_ring_words_o[queue] = desc_rings[queue].words;
  end

  if (IsTitrator) begin : g_titrator
    titrator #(.DataWidth(DataWidth)) block (.*);
    assign frame_rings = block.rings;
    assign frame_free_offsets_o = block.free_offsets;
    assign desc_rings = '{block.absorber_region, block.redundancy_region, block.residual_region};
  end else begin : g_link
    link #(
        .DataWidth    (DataWidth),
        .ReorderWindow(16384)
    ) block (
        .*
    );
    assign frame_rings = block.rings;
    assign frame_free_offsets_o = block.free_offsets;
    assign desc_rings = '{block.queue_region, block.line_region};
  end
endmodule
