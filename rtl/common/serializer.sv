// Gives each packet the slot from max(arrival, previous finish) for size * byte time, carrying
// fractions of a nanosecond so that nothing drifts. It works from the packets' own times, so its
// results do not depend on how late it gets to them.
module serializer
  import burette_pkg::*;
#(
    parameter type payload_t = logic [15:0]
) (
    input logic         clk_i,
    input logic         rst_i,
    input time_ns_t     now_i,
    input byte_time_t   byte_time_i,
    input logic         hold_i,       // rate 0
    input duration_ns_t burst_ns_i,   // unused time that may be saved up

    input  logic     valid_i,
    output logic     ready_o,
    input  length_t  size_i,
    input  time_ns_t arrival_ns_i,
    input  payload_t payload_i,

    input  logic     may_start_i,
    output logic     start_o,
    output time_ns_t start_ns_o,
    output logic     waiting_o,          // a packet is next in line
    output payload_t waiting_payload_o,

    input  logic     may_finish_i,
    output logic     finish_o,
    output time_ns_t finish_ns_o,
    output payload_t serving_payload_o,

    output logic     settled_o,
    output logic     serving_o,   // a slot is running
    output time_ns_t slot_end_ns_o
);
  // A rate change converts the rest of the slot to bytes, with this many bits after the point.
  localparam int ByteFractionBits = 24;
  localparam int RescaleSteps = $bits(length_t) + ByteFractionBits;

  typedef logic [FractionBits-1:0] fraction_t;
  typedef logic [$bits(byte_time_t)+$bits(length_t)-1:0] span_t;  // ns, with FractionBits
  typedef enum logic [1:0] {
    RUNNING,
    STOPPED,
    RESCALING
  } state_e;

  state_e state_q;
  byte_time_t byte_time_q;

  length_t size_q;
  time_ns_t waiting_arrival_ns_q, earliest_ns_q;
  duration_ns_t whole_ns_q;
  fraction_t fraction_q;

  // The latest slot ends at exactly slot_end_ns_o - slack_q.
  fraction_t slack_q;
  time_ns_t serving_arrival_ns_q;
  logic busy_q, recent_q, held_q;

  logic [$bits(span_t):0] rest_q;
  logic [$bits(byte_time_t)+RescaleSteps-1:0] new_rest_q;
  byte_time_t old_byte_time_q;
  logic [5:0] steps_q;

  logic changed, steady, due, fresh_slot;

  assign changed = hold_i || byte_time_i != byte_time_q;
  assign steady = state_q == RUNNING && !changed;
  assign due = state_q == RUNNING && busy_q && not_after(slot_end_ns_o, now_i);
  assign finish_o = due && may_finish_i;
  assign start_o = steady && waiting_o && (!busy_q || finish_o) && may_start_i;
  assign ready_o = steady && (!waiting_o || start_o);
  assign serving_o = state_q == RUNNING && busy_q;
  assign settled_o = steady ? !due && (waiting_o ? busy_q : !valid_i) :
                              state_q == STOPPED && held_q && hold_i;

  assign fresh_slot = !recent_q || is_younger(earliest_ns_q, slot_end_ns_o, now_i);
  assign start_ns_o = fresh_slot ? earliest_ns_q : slot_end_ns_o;
  // Saved-up time can end a slot before its packet came.
  assign finish_ns_o = is_younger(serving_arrival_ns_q, slot_end_ns_o, now_i) ?
      serving_arrival_ns_q : slot_end_ns_o;

  always_ff @(posedge clk_i) begin : prepare
    automatic logic load = valid_i && ready_o;
    if (ready_o) waiting_o <= valid_i;
    if (load) begin
      size_q <= size_i;
      waiting_arrival_ns_q <= arrival_ns_i;
      earliest_ns_q <= arrival_ns_i - time_ns_t'(burst_ns_i);
      waiting_payload_o <= payload_i;
    end
    if (load || state_q == RESCALING) begin
      automatic length_t size = state_q == RESCALING ? size_q : size_i;
      automatic logic [63:0] fractions = 64'(size) * 64'(byte_time_q[FractionBits-1:0]);
      whole_ns_q <= duration_ns_t'(size) * duration_ns_t'(byte_time_q[63:FractionBits]) +
                    duration_ns_t'(fractions[63:FractionBits]);
      fraction_q <= fractions[FractionBits-1:0];
    end
    if (rst_i) waiting_o <= 1'b0;
  end

  always_ff @(posedge clk_i) begin : serve
    if (start_o) begin
      automatic fraction_t slack = fresh_slot ? '0 : slack_q;
      slot_end_ns_o <= start_ns_o + time_ns_t'(whole_ns_q) + time_ns_t'(fraction_q > slack);
      slack_q <= slack - fraction_q;
      serving_arrival_ns_q <= waiting_arrival_ns_q;
      serving_payload_o <= waiting_payload_o;
      busy_q <= 1'b1;
      recent_q <= 1'b1;
    end else if (finish_o) busy_q <= 1'b0;
    else if (!busy_q && is_long_ago(slot_end_ns_o, now_i)) recent_q <= 1'b0;

    if (!steady) begin
      unique case (state_q)
        RUNNING:
        if (!due) begin
          rest_q  <= {1'b0, span_t'({slot_end_ns_o - now_i, fraction_t'(0)}) - span_t'(slack_q)};
          held_q  <= 1'b0;
          state_q <= STOPPED;
        end
        STOPPED:
        if (hold_i) held_q <= 1'b1;
        else begin
          if (busy_q || held_q) begin
            slot_end_ns_o <= now_i;
            slack_q <= '0;
            recent_q <= 1'b1;
          end
          old_byte_time_q <= byte_time_q;
          byte_time_q <= byte_time_i;
          new_rest_q <= '0;
          steps_q <= busy_q ? 6'(RescaleSteps) : '0;
          state_q <= RESCALING;
        end
        // rest / old byte time * new byte time, one bit of the quotient a cycle.
        default:
        if (steps_q != 0) begin
          automatic span_t divisor = span_t'(old_byte_time_q) << ($bits(length_t) - 1);
          automatic logic  fits = rest_q >= {1'b0, divisor};
          rest_q <= (fits ? rest_q - {1'b0, divisor} : rest_q) << 1;
          new_rest_q <= (new_rest_q << 1) + (fits ? $bits(new_rest_q)'(byte_time_q) : '0);
          steps_q <= steps_q - 1'b1;
        end else begin
          if (busy_q) begin
            automatic fraction_t fraction = new_rest_q[ByteFractionBits+:FractionBits];
            slot_end_ns_o <= slot_end_ns_o + time_ns_t'(fraction != 0) +
                             time_ns_t'(new_rest_q >> (ByteFractionBits + FractionBits));
            slack_q <= -fraction;
          end
          state_q <= RUNNING;
        end
      endcase
    end

    if (rst_i) begin
      state_q <= RUNNING;
      byte_time_q <= '0;
      busy_q <= 1'b0;
      recent_q <= 1'b0;
    end
  end
endmodule
