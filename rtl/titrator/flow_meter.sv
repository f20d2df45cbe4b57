// Ranks flows by how much they have sent. Each fills a bucket that leaks 1/256 of all traffic, and
// that is emptied when the flow falls silent. The traffic is its only clock. Flows with the same
// hash share a bucket.
module flow_meter
  import burette_pkg::*;
  import titrator_pkg::*;
#(
    parameter int Slots = 4096  // a power of two
) (
    input  logic        clk_i,
    input  logic        rst_i,
    output logic        ready_o,        // the table has been cleared, Slots cycles after reset
    input  logic [31:0] light_limit_i,
    input  logic [31:0] horizon_i,      // a bucket's size, and the traffic that makes a silence

    input  flow_t flow_i,  // straight from a register, which becomes the RAM's address
    output rank_e rank_o,

    input logic    add_i,
    input charge_t bytes_i,
    input logic    demote_i  // the frame has to wait, so its successors must not overtake it
);
  localparam int IndexBits = $clog2(Slots);
  localparam int LeakShift = 8;
  if (Slots < 2 || Slots != 1 << IndexBits || IndexBits > $bits(flow_t)) begin : g_check
    $error("Slots must be a power of two, up to 65536");
  end

  typedef logic [IndexBits-1:0] index_t;
  typedef logic [39:0] traffic_t;  // bytes of all flows; wraps
  typedef struct packed {
    rank_e    rank;     // falls only when the bucket is empty
    traffic_t level;    // the traffic that would empty the bucket
    traffic_t seen_at;
  } slot_t;

  slot_t slots_q[Slots];
  slot_t slot;
  index_t index;
  traffic_t traffic_q, silence;
  logic empty;
  logic [IndexBits:0] cleared_q;

  assign ready_o = cleared_q[IndexBits];
  assign index = index_t'(flow_i ^ (flow_i >> IndexBits));
  assign slot = slots_q[index];
  assign silence = traffic_q - slot.seen_at;
  assign empty = silence >= slot.level || silence > traffic_t'(horizon_i);
  assign rank_o = empty ? LIGHT : slot.rank;

  always_ff @(posedge clk_i) begin
    if (add_i || !ready_o) begin
      automatic traffic_t size = traffic_t'(horizon_i) << LeakShift;
      automatic logic [40:0] filled =
          41'(empty ? '0 : slot.level - silence) + (41'(bytes_i) << LeakShift);
      automatic slot_t next = '{rank_o, traffic_t'(filled), traffic_q};
      if (filled >= 41'(size)) next = '{ESTABLISHED, size, traffic_q};
      else if (rank_o == LIGHT && (demote_i || filled >= 41'(light_limit_i) << LeakShift))
        next.rank = GROWING;
      slots_q[ready_o ? index : index_t'(cleared_q)] <= ready_o ? next : '0;
      if (ready_o) traffic_q <= traffic_q + traffic_t'(bytes_i);
      else cleared_q <= cleared_q + 1'b1;
    end
    if (rst_i) begin
      cleared_q <= '0;
      traffic_q <= '0;
    end
  end
endmodule
