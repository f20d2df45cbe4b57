// Takes frames off the delay line when they are due, and orders them read. A frame that is to
// linger waits in a window of ReorderWindow consecutive frames, where later ones may overtake it.
module line_exit
  import burette_pkg::*;
  import link_pkg::*;
#(
    parameter int DataWidth = 512,
    parameter int ReorderWindow = 1024,  // a power of two, from 4
    parameter bit Reorders = 1  // if not, no frame lingers
) (
    input logic     clk_i,
    input logic     rst_i,
    input time_ns_t now_i,
    input address_t ring_words_i,

    input  logic    valid_i,
    /* verilator lint_off UNUSEDSIGNAL */  // spare
    input  flying_t head_i,
    /* verilator lint_on UNUSEDSIGNAL */
    output logic    pop_o,
    input  logic    line_settled_i,  // no frame that is due is still on its way to the head

    input  logic        ready_i,
    output logic        push_o,
    output read_order_t order_o,

    output logic     settled_o,
    output logic     event_valid_o,
    output time_ns_t event_ns_o
);
  localparam int IndexBits = $clog2(ReorderWindow);
  localparam int WordShift = $clog2(DataWidth / 8);
  if (ReorderWindow < 4 || ReorderWindow != 1 << IndexBits) begin : g_check
    $error("ReorderWindow must be a power of two, from 4");
  end

  typedef logic [IndexBits:0] serial_t;
  typedef logic [IndexBits-1:0] index_t;
  typedef struct packed {
    length_t  length;
    address_t offset;
  } extent_t;

  extent_t extents_q[ReorderWindow];
  length_t lengths_q[ReorderWindow];  // a copy, since a block RAM has one read address
  logic gone_q[ReorderWindow];
  serial_t oldest_q, newest_q, top_serial;
  address_t head_offset_q, free_offset_q;
  time_ns_t latest_ns_q;  // of the last frame to enter the window or to leave: time never runs back
  logic latest_valid_q;

  logic heap_ready, top_valid, empty, full, retirable, top_first, due;
  logic pass, enter, leave, retire;
  time_ns_t top_ns, exit_ns;
  address_t head_end;

  assign empty = !Reorders || oldest_q == newest_q;
  assign full = serial_t'(newest_q - oldest_q) == serial_t'(ReorderWindow);
  assign retirable = !empty && gone_q[index_t'(oldest_q)];
  assign top_first = Reorders && top_valid && (!valid_i || full || not_after(top_ns, head_i.due_ns));
  assign event_valid_o = top_valid || valid_i;
  assign event_ns_o = top_first ? top_ns : head_i.due_ns;
  assign due = event_valid_o && not_after(event_ns_o, now_i);
  assign settled_o = !due && !retirable && heap_ready;

  assign exit_ns = latest_valid_q && is_younger(latest_ns_q, head_i.due_ns, now_i) ?
      latest_ns_q : head_i.due_ns;
  assign head_end = offset_after(head_offset_q, head_i.length, ring_words_i, WordShift);
  assign pop_o = pass || enter;
  assign push_o = pass || leave || retire;

  always_comb begin
    {pass, enter, leave, retire} = '0;
    if (ready_i && heap_ready) begin
      if (retirable) retire = 1'b1;
      else if (due) begin
        if (top_first) leave = valid_i || line_settled_i;
        else if (!Reorders || (empty && head_i.linger_ns == 0)) pass = 1'b1;
        else enter = 1'b1;
      end
    end
  end

  always_comb begin
    order_o = '0;
    if (pass) begin
      order_o.length = head_i.lost ? '0 : head_i.length;
      order_o.departure_ns = exit_ns;
      order_o.offset = head_offset_q;
      order_o.free_offset = head_end;
    end else if (leave) begin
      order_o.length = extents_q[index_t'(top_serial)].length;
      order_o.departure_ns = top_ns;
      order_o.offset = extents_q[index_t'(top_serial)].offset;
      order_o.free_offset = free_offset_q;
    end else if (retire) begin
      order_o.free_offset =
          offset_after(free_offset_q, lengths_q[index_t'(oldest_q)], ring_words_i, WordShift);
    end
  end

  departure_heap #(
      .Capacity(ReorderWindow)
  ) lingering (
      .clk_i,
      .rst_i,
      .ready_o       (heap_ready),
      .push_i        (enter && !head_i.lost),
      .departure_ns_i(exit_ns + time_ns_t'(head_i.linger_ns)),
      .serial_i      (newest_q),
      .pop_i         (leave),
      .valid_o       (top_valid),
      .departure_ns_o(top_ns),
      .serial_o      (top_serial)
  );

  always_ff @(posedge clk_i) begin
    if (pop_o || leave) begin
      latest_ns_q <= leave ? top_ns : exit_ns;
      latest_valid_q <= 1'b1;
    end else if (is_long_ago(latest_ns_q, now_i)) latest_valid_q <= 1'b0;
    if (pop_o) head_offset_q <= head_end;
    if (push_o) free_offset_q <= order_o.free_offset;
    if (enter) begin
      extents_q[index_t'(newest_q)] <= '{length: head_i.length, offset: head_offset_q};
      lengths_q[index_t'(newest_q)] <= head_i.length;
      newest_q <= newest_q + 1'b1;
    end
    if (enter || leave) gone_q[index_t'(leave ? top_serial : newest_q)] <= leave || head_i.lost;
    if (retire) oldest_q <= oldest_q + 1'b1;
    if (rst_i) begin
      oldest_q <= '0;
      newest_q <= '0;
      head_offset_q <= '0;
      free_offset_q <= '0;
      latest_valid_q <= 1'b0;
    end
  end
endmodule
