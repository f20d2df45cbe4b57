// Stands in for OpenNIC's box_250mhz: the names that the plugin's include files find there.
module opennic_box #(
    parameter int NUM_CMAC_PORT = 2,
    parameter int USE_PHYS_FUNC = 1,
    parameter int NUM_PHYS_FUNC = 2,
    parameter int NUM_QDMA = 1,
    parameter int Divider = 1
);
  `define STREAMS(name, count) \
    logic [count-1:0] name``_tvalid, name``_tready, name``_tlast; \
    logic [512*count-1:0] name``_tdata; \
    logic [64*count-1:0] name``_tkeep; \
    logic [16*count-1:0] name``_tuser_size, name``_tuser_src, name``_tuser_dst;

  `STREAMS(s_axis_qdma_h2c, NUM_PHYS_FUNC * NUM_QDMA)
  `STREAMS(m_axis_qdma_c2h, NUM_PHYS_FUNC * NUM_QDMA)
  `STREAMS(s_axis_adap_rx_250mhz, NUM_CMAC_PORT)
  `STREAMS(m_axis_adap_tx_250mhz, NUM_CMAC_PORT)

  logic axis_aclk, axil_aclk, internal_box_rstn;
  logic [15:0] mod_rstn, mod_rst_done;
  logic s_axil_awvalid, s_axil_awready, s_axil_wvalid, s_axil_wready, s_axil_bvalid, s_axil_bready;
  logic s_axil_arvalid, s_axil_arready, s_axil_rvalid, s_axil_rready;
  logic [31:0] s_axil_awaddr, s_axil_wdata, s_axil_araddr, s_axil_rdata;
  logic [1:0] s_axil_bresp, s_axil_rresp;

  `define BURETTE_CLOCK_DIVIDER Divider
  `define BURETTE_ADAPTIVE (Divider == 1)
  `include "box_250mhz_address_map_inst.vh"
  `include "user_plugin_250mhz_inst.vh"
endmodule

// One as it is shipped, and one with every other choice: the host, a slow clock, no adaptive mode.
module opennic_boxes;
  opennic_box #(
      .NUM_CMAC_PORT(1),
      .Divider      (4)
  ) ports_1 ();
  opennic_box #(.NUM_CMAC_PORT(2)) ports_2 ();
endmodule
