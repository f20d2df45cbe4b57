// A FIFO of any length: the oldest items are on chip, the rest in a ring in external memory.
// It moves one item a cycle while the memory answers reads within Depth - 2 cycles.
module descriptor_fifo
  import burette_pkg::*;
#(
    parameter type item_t = logic [63:0],
    parameter int  Depth  = 16
) (
    input logic    clk_i,
    input logic    rst_i,
    input region_t region_i,

    input  logic  push_i,     // only while ready_o, and while it holds fewer than region_i.words
    input  item_t item_i,
    output logic  ready_o,
    output logic  valid_o,
    output item_t head_o,
    input  logic  pop_i,
    output logic  settled_o,  // the head is valid, or there is none

    output logic                       wr_valid_o,
    input  logic                       wr_ready_i,
    output address_t                   wr_addr_o,
    output logic [DescriptorWidth-1:0] wr_data_o,
    input  logic                       wr_done_i,
    output logic                       rd_valid_o,
    input  logic                       rd_ready_i,
    output address_t                   rd_addr_o,
    input  logic                       rsp_valid_i,
    /* verilator lint_off UNUSEDSIGNAL */  // an item may be narrower than the port
    input  logic [DescriptorWidth-1:0] rsp_data_i
    /* verilator lint_on UNUSEDSIGNAL */
);
  if ($bits(item_t) > DescriptorWidth) begin : g_check
    $error("item_t is wider than a descriptor");
  end

  typedef logic [$clog2(Depth):0] level_t;

  address_t spilled_q;  // items on their way to, in, or on their way from memory
  address_t readable_q;  // written, and not yet asked for
  address_t write_offset_q, read_offset_q;
  level_t fetching_q, backlog;
  item_t spill_q;
  logic  bypass;

  assign bypass = spilled_q == 0 && backlog < level_t'(Depth);
  assign ready_o = !wr_valid_o || wr_ready_i;
  assign settled_o = valid_o || spilled_q == 0;
  assign wr_data_o = DescriptorWidth'(spill_q);

  fifo #(
      .item_t(item_t),
      .Depth (Depth)
  ) on_chip (
      .clk_i,
      .rst_i,
      .push_i   (rsp_valid_i || (push_i && bypass)),
      .item_i   (rsp_valid_i ? rsp_data_i[$bits(item_t)-1:0] : item_i),
      .backlog_o(backlog),
      .valid_o,
      .head_o,
      .pop_i
  );

  always_ff @(posedge clk_i) begin
    automatic logic spill = push_i && !bypass;
    if (spill || spilled_q != 0) begin
      // Responses cannot be refused, so a read reserves its place on chip.
      automatic logic fetch = readable_q != 0 && backlog + fetching_q < level_t'(Depth) &&
                              (!rd_valid_o || rd_ready_i);
      wr_valid_o <= spill || !ready_o;
      if (spill) begin
        spill_q <= item_i;
        wr_addr_o <= region_i.base + write_offset_q;
        write_offset_q <= next_offset(write_offset_q, region_i.words);
      end
      rd_valid_o <= fetch || (rd_valid_o && !rd_ready_i);
      if (fetch) begin
        rd_addr_o <= region_i.base + read_offset_q;
        read_offset_q <= next_offset(read_offset_q, region_i.words);
      end
      spilled_q  <= stepped(spilled_q, spill, rsp_valid_i);
      readable_q <= stepped(readable_q, wr_done_i, fetch);
      fetching_q <= fetching_q + level_t'(fetch) - level_t'(rsp_valid_i);
    end
    if (rst_i) begin
      wr_valid_o <= 1'b0;
      rd_valid_o <= 1'b0;
      spilled_q <= '0;
      readable_q <= '0;
      fetching_q <= '0;
      write_offset_q <= '0;
      read_offset_q <= '0;
    end
  end
endmodule
