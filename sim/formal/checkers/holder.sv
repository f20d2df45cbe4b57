// Counts what is really in a descriptor_fifo, from what goes in and comes out. It assumes only that
// the head is something that went in and has not come out, which that module's own proof shows.
// So the queue's memory may answer at any time.
module holder
  import burette_pkg::*;
  import rules_pkg::*;
(
    input logic      clk_i,
    input logic      rst_i,
    input overhead_t overhead,
    input address_t  ring_words_i,

    input logic    ready_i,
    input logic    push_i,
    input length_t length_i,
    input logic    valid_i,
    input length_t head_length_i,
    input logic    pop_i,

    // A serializer's next packet has left the descriptor_fifo, but still counts as queued.
    input moved_t next_i = '0,
    input moved_t gone_i,       // what stops counting

    output moved_t      in_o,
    output moved_t      out_o,
    output address_t    packets_o,
    output logic [32:0] bytes_o
);
  moved_t head;

  assign head  = kept(valid_i, head_length_i, overhead);
  assign in_o  = kept(push_i, length_i, overhead);
  assign out_o = only_if(pop_i, head);

  always_ff @(posedge clk_i) begin
    packets_o <= rst_i ? '0 : packets_o + address_t'(in_o.packet) - address_t'(gone_i.packet);
    bytes_o   <= rst_i ? '0 : bytes_o + 33'(net_bytes(in_o, gone_i));
  end

  function automatic logic is_part(logic [1:0] packets, logic [14:0] bytes);
    if (packets_o == address_t'(packets)) return bytes_o == 33'(bytes);
    return packets_o > address_t'(packets) && bytes_o >= 33'(bytes);
  endfunction

  always_comb begin
    if (!rst_i) begin
      is_not_overrun :
      assert (!push_i || (ready_i && (packets_o == 0 || packets_o < ring_words_i)));
      gets_only_frames : assert (!push_i || is_frame(length_i));
      lemma : assert (!bytes_o[32] && is_part(2'(next_i.packet), 15'(next_i.bytes)));
      if (valid_i) begin
        head_is_a_frame : assume (is_frame(head_length_i));
        head_is_a_part : assume (is_part(2'(next_i.packet) + 2'd1, 15'(next_i.bytes + head.bytes)));
      end
    end
  end
endmodule
