// UltraRAM behind a block's memory port. It takes a write and a read in every cycle.
// Addresses wrap at its size, so a ring that is no larger may have any base.
module on_chip_memory
  import burette_pkg::*;
#(
    parameter int Width = 128,
    parameter int Words = 4096  // a power of two
) (
    input logic clk_i,
    input logic rst_i,

    input  logic             wr_valid_i,
    /* verilator lint_off UNUSEDSIGNAL */  // the high bits
    input  address_t         wr_addr_i,
    input  address_t         rd_addr_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic [Width-1:0] wr_data_i,
    output logic             wr_done_o,
    input  logic             rd_valid_i,
    output logic             rsp_valid_o,
    output logic [Width-1:0] rsp_data_o
);
  localparam int IndexBits = $clog2(Words);
  // Registers after the array, which synthesis can move into a cascade of UltraRAMs.
  localparam int Stages = 4;
  if (Words != 1 << IndexBits) begin : g_check
    $error("Words must be a power of two");
  end

  (* ram_style = "ultra" *) logic [Width-1:0] words_q[Words];
  logic [IndexBits-1:0] wr_index_q, rd_index_q;
  logic [Width-1:0] wr_data_q, found_q;
  logic [Stages-1:0][Width-1:0] stages_q;
  logic [Stages:0] reading_q;

  assign rsp_data_o = stages_q[Stages-1];

  always_ff @(posedge clk_i) begin
    if (wr_done_o) words_q[wr_index_q] <= wr_data_q;
    found_q <= words_q[rd_index_q];
  end

  always_ff @(posedge clk_i) begin
    wr_done_o <= wr_valid_i;
    wr_index_q <= wr_addr_i[IndexBits-1:0];
    wr_data_q <= wr_data_i;
    rd_index_q <= rd_addr_i[IndexBits-1:0];
    stages_q <= {stages_q[Stages-2:0], found_q};
    {rsp_valid_o, reading_q} <= {reading_q, rd_valid_i};
    if (rst_i) begin
      wr_done_o <= 1'b0;
      {rsp_valid_o, reading_q} <= '0;
    end
  end
endmodule
