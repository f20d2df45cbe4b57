// Beats come out once each, unchanged and in order, and all of a frame's come with one header.
module classifier_rules
  import burette_pkg::*;
  import titrator_pkg::*;
  import rules_pkg::*;
#(
    parameter int DataWidth = 0,
    parameter int Depth = 0,
    parameter int WindowBeats = 0
) (
    input logic                 clk_i,
    input logic                 rst_i,
    input logic                 valid_i, ready_o, last_i, blank_i,
    input logic                 valid_o, ready_i, last_o, blank_o,
    input logic [DataWidth-1:0] data_i, data_o,
    input raw_length_t          length_i, length_o,
    input header_t              header_o
);
  typedef logic [$clog2(Depth)-1:0] index_t;
  typedef logic [$clog2(Depth):0] count_t;

  logic in_frame_q;
  header_t header_q;

  from_reset reset (.*);

  // The module moves data as a whole, so the first byte stands for all.
  in_order #(8 + $bits({last_i, blank_i, length_i}), $bits(count_t)) beats (
      .put_i  (valid_i && ready_o),
      .item_i ({data_i[7:0], last_i, blank_i, length_i}),
      .valid_i(valid_o),
      .head_i ({data_o[7:0], last_o, blank_o, length_o}),
      .take_i (ready_i),
      .*
  );

  always_ff @(posedge clk_i) begin
    if (valid_o && ready_i) {in_frame_q, header_q} <= {!last_o, header_o};
    if (rst_i) in_frame_q <= 1'b0;
  end

  always_comb begin : headers
    if (!rst_i) begin
      have_a_kind : assert (!valid_o || is_kind(header_o.kind));
      last_for_a_frame : assert (!in_frame_q || (classifier.header_valid && header_o == header_q));
      come_with_a_long_frame : cover (valid_o && in_frame_q && header_o.kind == REPAIR);
    end
  end

  always_comb begin : lemmas
    automatic index_t watched = index_t'(classifier.read_q + beats.ahead_q);
    automatic count_t backlog = classifier.headers.backlog_o;
    automatic count_t ends = '0;
    automatic logic have_kinds = !classifier.header_valid || is_kind(header_o.kind);
    for (int place = 0; place < Depth; place++) begin
      if (index_t'(place - classifier.read_q) < beats.count_q)
        ends += classifier.beats_q[place].last;
      if (index_t'(place - classifier.headers.read_q) < backlog)
        have_kinds &= is_kind(classifier.headers.items_q[place].kind);
    end
    if (!rst_i) begin
      room :
      assert (beats.count_q == count_t'(classifier.write_q - classifier.read_q) &&
              beats.count_q <= Depth && classifier.filled_q <= WindowBeats &&
              backlog <= Depth && (classifier.header_valid || backlog == 0));
      one_header_each :
      assert (backlog + classifier.header_valid + classifier.complete_q ==
              ends + count_t'(classifier.filled_q == WindowBeats));
      kinds : assert (have_kinds);
      beat :
      assert (!beats.watching_q || (beats.ahead_q < beats.count_q &&
              beats.item_q == {classifier.data_q[watched][7:0], classifier.beats_q[watched]}));
    end
  end
endmodule

bind classifier classifier_rules #(DataWidth, Depth, WindowBeats) rules (.*);
