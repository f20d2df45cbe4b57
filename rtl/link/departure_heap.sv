// A binary heap in block RAM: the earliest departure is on top, and equal times keep their order.
// A push or a pop takes about a cycle for each level that it crosses.
module departure_heap
  import burette_pkg::*;
#(
    parameter int Capacity = 1024  // a power of two
) (
    input logic clk_i,
    input logic rst_i,

    output logic ready_o,  // nothing else is valid or allowed without it

    input logic                      push_i,
    input time_ns_t                  departure_ns_i,
    input logic [$clog2(Capacity):0] serial_i,        // rising, within a span of Capacity

    input  logic                      pop_i,
    output logic                      valid_o,
    output time_ns_t                  departure_ns_o,
    output logic [$clog2(Capacity):0] serial_o
);
  localparam int IndexBits = $clog2(Capacity);

  typedef logic [IndexBits:0] serial_t;
  typedef logic [IndexBits:0] node_t;  // from 1; node Capacity is kept at index 0
  typedef struct packed {
    serial_t  serial;
    time_ns_t departure_ns;
  } entry_t;
  typedef enum logic [1:0] {
    READY,
    RISING,
    TAKING_LAST,
    SINKING
  } state_e;

  function automatic logic precedes(entry_t a, entry_t b);
    if (a.departure_ns == b.departure_ns)
      return serial_t'(b.serial - a.serial) < serial_t'(Capacity);
    return not_after(a.departure_ns, b.departure_ns);
  endfunction

  entry_t nodes_q[Capacity];
  entry_t top_q, moving_q;
  state_e state_q;
  node_t size_q, hole_q;
  logic [IndexBits-1:0] probe_q;  // the RAM's read address: a parent, the last node or a left child

  assign ready_o = state_q == READY;
  assign valid_o = size_q != 0;
  assign departure_ns_o = top_q.departure_ns;
  assign serial_o = top_q.serial;

  always_ff @(posedge clk_i) begin
    if (ready_o) begin
      if (push_i) begin
        moving_q <= '{serial: serial_i, departure_ns: departure_ns_i};
        size_q   <= size_q + 1'b1;
        hole_q   <= size_q + 1'b1;
        probe_q  <= IndexBits'(node_t'(size_q + 1'b1) >> 1);
        state_q  <= RISING;
      end else if (pop_i) begin
        size_q  <= size_q - 1'b1;
        probe_q <= IndexBits'(size_q);
        if (size_q > 1) state_q <= TAKING_LAST;
      end
    end else begin
      automatic entry_t probed = nodes_q[probe_q];
      automatic entry_t right = nodes_q[{probe_q[IndexBits-1:1], 1'b1}];
      automatic entry_t filler = moving_q;
      state_q <= READY;
      if (state_q == TAKING_LAST) begin
        moving_q <= probed;
        hole_q   <= 1;
        probe_q  <= 2;
        state_q  <= SINKING;
      end else begin
        if (state_q == RISING) begin
          if (hole_q > 1 && precedes(moving_q, probed)) begin
            filler = probed;
            hole_q  <= hole_q >> 1;
            probe_q <= probe_q >> 1;
            state_q <= RISING;
          end
        end else if (hole_q <= size_q >> 1) begin
          automatic logic   go_right = hole_q << 1 < size_q && precedes(right, probed);
          automatic node_t  child = hole_q << 1 | node_t'(go_right);
          automatic entry_t first = go_right ? right : probed;
          if (precedes(first, moving_q)) begin
            filler = first;
            hole_q  <= child;
            probe_q <= IndexBits'(child << 1);
            state_q <= SINKING;
          end
        end
        nodes_q[IndexBits'(hole_q)] <= filler;
        if (hole_q == 1) top_q <= filler;
      end
    end
    if (rst_i) begin
      state_q <= READY;
      size_q  <= '0;
    end
  end
endmodule
