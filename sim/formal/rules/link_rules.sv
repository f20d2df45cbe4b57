// The link keeps its queue's limit, accounts for every frame, and holds its output until taken.
module link_rules
  import burette_pkg::*;
  import link_pkg::*;
  import rules_pkg::*;
#(
    parameter int DataWidth = 0
) (
    input logic                   clk_i,
    input logic                   rst_i,
    input overhead_t              overhead,
    input logic [  DataWidth-1:0] s_axis_tdata, m_axis_tdata,
    input logic [DataWidth/8-1:0] m_axis_tkeep,
    input time_ns_t               m_axis_tuser,
    input logic                   s_axis_tlast, s_axis_tvalid, s_axis_tready,
    input logic                   m_axis_tlast, m_axis_tvalid, m_axis_tready
);
  from_reset reset (.*);
  set_once #($bits(overhead)) fixed_overhead (.value_i(overhead), .*);
  set_once #($bits(address_t)) fixed_line (.value_i(link.line_region.words), .*);
  always_comb always_snapshots : assume (link.snapshot_i);

  // A frame's way, place by place. What one hands on is what the next takes.

  moved_t queued, waiting, started, serving;
  address_t queue_packets, line_packets_q;
  logic [32:0] queue_bytes;
  logic popped;

  assign waiting = kept(link.serializer.waiting_o, link.started_length, overhead);
  assign started = kept(link.start, link.started_length, overhead);
  assign serving = kept(link.in_service_q, link.finished_length, overhead);
  assign popped  = link.line.valid_o && link.line.pop_i;

  stream_in #(DataWidth) s_axis (
      .valid_i(link.beat_valid),
      .beat_i ({link.beat_last, link.beat_data}),
      .take_i (link.writer.valid_i),
      .*
  );
  holder queue (
      .ring_words_i (link.queue.region_i.words),
      .ready_i      (link.queue.ready_o),
      .push_i       (link.queue.push_i),
      .length_i     (link.queue.item_i.length),
      .valid_i      (link.queue.valid_o),
      .head_length_i(link.queue.head_o.length),
      .pop_i        (link.queue.pop_i),
      .next_i       (waiting),
      .gone_i       (started),
      .in_o         (queued),
      .out_o        (),
      .packets_o    (queue_packets),
      .bytes_o      (queue_bytes),
      .*
  );
  one_place #($bits(length_t)) next_in_line (
      .put_i (link.queue.valid_o && link.queue.pop_i),
      .item_i(link.queue.head_o.length),
      .full_i(waiting.packet),
      .held_i(link.started_length),
      .take_i(link.start),
      .*
  );
  one_place #($bits(length_t)) in_service (
      .put_i (link.start),
      .item_i(link.started_length),
      .full_i(serving.packet),
      .held_i(link.finished_length),
      .take_i(link.finish),
      .*
  );
  one_place #($bits(length_t) + 1) in_channel (
      .put_i (link.finish),
      .item_i({link.lost, link.finished_length}),
      .full_i(link.launched_valid),
      .held_i({link.line.item_i.lost, link.line.item_i.length}),
      .take_i(link.line.push_i),
      .*
  );
  stream_out #(DataWidth) m_axis (.*);

  always_ff @(posedge clk_i) begin
    line_packets_q <= line_packets_q + address_t'(link.line.push_i) - address_t'(popped);
    if (rst_i) line_packets_q <= '0;
  end

  // What the other proofs assume of their modules' inputs.
  always_comb begin : neighbours
    if (!rst_i) begin
      line_invents_nothing : assume (!link.line.valid_o || line_packets_q != 0);
      line_is_not_overrun :
      assert (!link.line.push_i ||
              (link.line.ready_o && line_packets_q < link.line.region_i.words));
      line_gets_only_frames : assert (!link.line.push_i || is_frame(link.line.item_i.length));
      reader_is_not_overrun : assert (!link.reader.push_i || link.reader.ready_o);
      serializer_is_told_the_truth :
      assert (link.serializer.byte_time_i == link.byte_time_q &&
              link.queue.item_i.arrival_ns == link.serializer.now_i &&
              (!link.queue.valid_o ||
               link.serializer.arrival_ns_i == link.queue.head_o.arrival_ns &&
               charge_t'(link.serializer.size_i) == queue.head.bytes));
    end
  end

  // The limit

  byte_limit queue_limit (
      .held_i (queue_bytes),
      .limit_i(link.queue_limit_q),
      .put_i  (queued.packet),
      .*
  );

  // The accounts

  moved_t arrived, bad_length, overflowed, no_memory;
  moved_t finished, lost, blacked_out, launched, forwarded;

  assign arrived = only_if(link.writer.valid_i && link.beat_last,
                           {1'b1, bytes_of(link.length, overhead)});
  assign bad_length = only_if(link.arrival == BAD_LENGTH, arrived);
  assign overflowed = only_if(link.arrival == OVERFLOW, arrived);
  assign no_memory = only_if(link.arrival == NO_MEMORY, arrived);
  assign finished = kept(link.finish, link.finished_length, overhead);
  assign lost = only_if(link.lost && !link.channel_config_q.outage, finished);
  assign blacked_out = only_if(link.lost && link.channel_config_q.outage, finished);
  assign launched = only_if(!link.lost, finished);
  assign forwarded = kept(link.reader.push_i && link.reader.order_i.length != 0,
                          link.reader.order_i.length, overhead);

  goes_one_way #(4) arrival (rst_i, arrived, {bad_length, overflowed, no_memory, queued});

  counter received (clk_i, rst_i, link.status.received.tally.next, arrived);
  counter dropped_length (clk_i, rst_i, link.status.dropped_length.tally.next, bad_length);
  counter dropped_overflow (clk_i, rst_i, link.status.dropped_overflow.tally.next, overflowed);
  counter dropped_memory (clk_i, rst_i, link.status.dropped_memory.tally.next, no_memory);
  counter dropped_loss (clk_i, rst_i, link.status.dropped_loss.tally.next, lost);
  counter dropped_outage (clk_i, rst_i, link.status.dropped_outage.tally.next, blacked_out);
  counter sent (clk_i, rst_i, link.status.forwarded.tally.next, forwarded);
  counter #($bits(address_t), 48) in_flight (
      clk_i, rst_i, link.status.in_flight.tally.next, launched, forwarded, serving
  );
  level in_queue (clk_i, rst_i, link.status.queue.tally.next, queue_packets, queue_bytes);

  always_comb begin : lemmas
    automatic logic [$bits(address_t)+1:0] before_exit =
        queue_packets + serving.packet + link.launched_valid + line_packets_q;
    if (!rst_i) begin
      lengths :
      assert ((!waiting.packet || is_frame(link.started_length)) &&
              (!serving.packet || is_frame(link.finished_length)) &&
              (!link.launched_valid || is_frame(link.launched.length)));
      busy : assert (serving.packet == link.serializer.busy_q);
      no_heap : assert (link.Reorders || (link.exit.heap_ready && !link.exit.top_valid));
      gauge :
      assert (link.queue_packets == queue_packets && link.queue_bytes == 32'(queue_bytes));
      line_has_room :
      assert (link.before_exit_q <= link.line_region.words && link.before_exit_q == before_exit);
    end
  end
endmodule

bind link link_rules #(DataWidth) rules (.*);
