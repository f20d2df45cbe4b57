// Carries one access at a time from the shell's AXI4-Lite to a register block on the other clock.
// Block n is at n * 0x1000. Every access is answered, since a host may not survive a PCIe read that
// is not: other addresses read 0, and an access that meets its block's reset is made again.
module register_bridge
  import opennic_pkg::*;
#(
    parameter int Blocks = 1
) (
    input logic axil_clk_i,
    input logic axil_rst_i,

    input  logic        s_axil_awvalid,
    output logic        s_axil_awready,
    input  logic        s_axil_wvalid,
    output logic        s_axil_wready,
    input  logic [31:0] s_axil_wdata,
    output logic        s_axil_bvalid,
    input  logic        s_axil_bready,
    output logic [ 1:0] s_axil_bresp,
    input  logic        s_axil_arvalid,
    output logic        s_axil_arready,
    output logic        s_axil_rvalid,
    input  logic        s_axil_rready,
    output logic [31:0] s_axil_rdata,
    output logic [ 1:0] s_axil_rresp,
    /* verilator lint_off UNUSEDSIGNAL */  // the box has 20 bits of address
    input  logic [31:0] s_axil_awaddr,
    input  logic [31:0] s_axil_araddr,
    /* verilator lint_on UNUSEDSIGNAL */

    input  logic                   clk_i,
    input  logic      [Blocks-1:0] block_rst_i,
    output request_t  [Blocks-1:0] requests_o,
    input  response_t [Blocks-1:0] responses_i
);
  // A four-phase handshake. The access stands still while it is asked for, and so does its answer.
  logic asked_q, answered_q;
  (* ASYNC_REG = "TRUE" *) logic [1:0] asked_sync_q, answered_sync_q;
  logic is_write_q;
  logic [19:0] address_q;
  logic [31:0] wdata_q, rdata_q;

  logic idle;

  assign idle = !axil_rst_i && !asked_q && !answered_sync_q[1] && !s_axil_bvalid && !s_axil_rvalid;
  // Reads and writes take turns when both wait.
  assign s_axil_awready = idle && s_axil_awvalid && s_axil_wvalid && !(s_axil_arvalid && is_write_q);
  assign s_axil_wready = s_axil_awready;
  assign s_axil_arready = idle && s_axil_arvalid && !s_axil_awready;
  assign s_axil_bresp = '0;
  assign s_axil_rresp = '0;

  always_ff @(posedge axil_clk_i) begin
    answered_sync_q <= {answered_sync_q[0], answered_q};
    if (s_axil_bready) s_axil_bvalid <= 1'b0;
    if (s_axil_rready) s_axil_rvalid <= 1'b0;
    if (s_axil_awready || s_axil_arready) begin
      asked_q <= 1'b1;
      is_write_q <= s_axil_awready;
      address_q <= s_axil_awready ? s_axil_awaddr[19:0] : s_axil_araddr[19:0];
      wdata_q <= s_axil_wdata;
    end
    if (asked_q && answered_sync_q[1]) begin
      asked_q <= 1'b0;
      s_axil_bvalid <= is_write_q;
      s_axil_rvalid <= !is_write_q;
      s_axil_rdata <= rdata_q;
    end
    if (axil_rst_i) begin
      asked_q <= 1'b0;
      is_write_q <= 1'b0;
      s_axil_bvalid <= 1'b0;
      s_axil_rvalid <= 1'b0;
    end
  end

  logic [Blocks-1:0] chosen_q;
  logic pending, address_sent_q, data_sent_q, resetting;
  response_t response;

  assign pending   = asked_sync_q[1] && !answered_q;
  assign resetting = |(chosen_q & block_rst_i);

  always_comb begin
    response = '0;
    for (int block = 0; block < Blocks; block++) begin
      automatic logic active = pending && chosen_q[block];
      requests_o[block] = '{
          awvalid: active && is_write_q && !address_sent_q,
          wvalid: active && is_write_q && !data_sent_q,
          arvalid: active && !is_write_q && !address_sent_q,
          address: address_q[9:0],
          wdata: wdata_q
      };
      if (chosen_q[block]) response |= responses_i[block];
    end
  end

  always_ff @(posedge clk_i) begin
    asked_sync_q <= {asked_sync_q[0], asked_q};
    for (int block = 0; block < Blocks; block++) begin
      chosen_q[block] <= address_q[19:10] == 10'(block << 2);
    end
    if (is_write_q ? response.awready : response.arready) address_sent_q <= 1'b1;
    if (response.wready) data_sent_q <= 1'b1;
    if (!pending || resetting) begin
      address_sent_q <= 1'b0;
      data_sent_q <= 1'b0;
    end
    if (pending && !resetting && (response.bvalid || response.rvalid || chosen_q == 0)) begin
      answered_q <= 1'b1;
      rdata_q <= response.rdata;
    end
    if (!asked_sync_q[1]) answered_q <= 1'b0;
  end
endmodule
