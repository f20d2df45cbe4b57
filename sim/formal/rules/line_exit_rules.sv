// Each frame that comes off the line and is not lost is ordered out once, even if it is overtaken.
// The rules count the frames of one length, which the solver picks, and so speak for all.
module line_exit_rules
  import burette_pkg::*;
  import link_pkg::*;
  import rules_pkg::*;
#(
    parameter int ReorderWindow = 0
) (
    input logic        clk_i,
    input logic        rst_i,
    input logic        valid_i, pop_o, ready_i, push_o, event_valid_o,
    input flying_t     head_i,
    input read_order_t order_o
);
  typedef logic [$clog2(ReorderWindow)-1:0] index_t;
  typedef logic [$clog2(ReorderWindow):0] count_t;

  length_t any_length;
  logic enters, leaves;
  count_t inside_q;

  from_reset reset (.*);
  set_once #($bits(length_t)) fixed_length (.value_i(any_length), .*);

  assign enters = pop_o && !head_i.lost && head_i.length == any_length;
  assign leaves = push_o && order_o.length == any_length;

  always_ff @(posedge clk_i) begin
    inside_q <= rst_i ? '0 : inside_q + count_t'(enters) - count_t'(leaves);
  end

  always_comb begin : frames
    have_a_length : assume (any_length != 0);
    if (!rst_i) begin
      keep_the_handshakes : assert ((!pop_o || valid_i) && (!push_o || ready_i));
      are_not_invented : assert (!leaves || enters || inside_q != 0);
      are_not_forgotten : assert (inside_q == 0 || event_valid_o);
      overtake :
      cover (leaves && inside_q > 1 && line_exit.top_serial != line_exit.oldest_q);
    end
  end

  // The heap holds each frame of the window that has not gone, once.
  always_comb begin : lemmas
    localparam logic [1:0] Ready = 0, Rising = 1, TakingLast = 2, Sinking = 3;
    automatic logic [1:0] state = line_exit.lingering.state_q;
    automatic int size = line_exit.lingering.size_q, hole = line_exit.lingering.hole_q;
    automatic int first = state == TakingLast ? 2 : 1;
    automatic count_t window = line_exit.newest_q - line_exit.oldest_q;
    automatic count_t of_length = '0;
    automatic logic [ReorderWindow-1:0] in_heap = '0, in_window = '0;
    automatic logic is_once = 1'b1;
    for (int node = 1; node <= ReorderWindow; node++) begin
      automatic index_t index = node == hole && state inside {Rising, Sinking} ?
          line_exit.lingering.moving_q.serial : line_exit.lingering.nodes_q[index_t'(node)].serial;
      if (node >= first && node < first + size) begin
        is_once &= !in_heap[index];
        in_heap[index] = 1'b1;
      end
    end
    for (int place = 0; place < ReorderWindow; place++) begin
      in_window[place] = index_t'(place - line_exit.oldest_q) < window && !line_exit.gone_q[place];
      of_length += in_window[place] && line_exit.extents_q[place].length == any_length;
    end
    if (!rst_i) begin
      window_is_heap :
      assert (window <= ReorderWindow && first + size <= ReorderWindow + 1 && is_once &&
              in_heap == in_window && of_length == inside_q);
      no_heap : assert (line_exit.Reorders || window == 0);
      heap_is_sound :
      assert ((state == Ready || size != 0) &&
              (state inside {Ready, TakingLast} || (hole >= 1 && hole <= size)) &&
              (state == Ready || line_exit.lingering.probe_q ==
               index_t'(state == Rising ? hole / 2 : state == Sinking ? 2 * hole : size + 1)) &&
              (size == 0 || state == TakingLast || (state != Ready && hole == 1) ||
               line_exit.top_serial == line_exit.lingering.nodes_q[1].serial));
    end
  end
endmodule

bind line_exit line_exit_rules #(ReorderWindow) rules (.*);
