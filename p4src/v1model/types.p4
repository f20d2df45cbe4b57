// What the controls of the v1model titrator pass to one another.
#ifndef BURETTE_TYPES_P4
#define BURETTE_TYPES_P4

bit<32> min(in bit<32> a, in bit<32> b) { return a - (a |-| b); }

#include "../shared/triage.p4"

typedef bit<9> port_t;
typedef bit<48> time_us_t;

// Bits a second times microseconds: in this unit a queue drains with no rounding.
typedef bit<88> microbits_t;
const microbits_t MICROBITS_PER_BYTE = 8_000_000;

// A link is one direction, named by the port that its frames come in on.
const bit<32> LINKS = 127;

// The number of packets in a generation, with room for size + margin.
typedef bit<16> count_t;

struct link_t {
    port_t    out_port;
    port_t    front_port;  // these two have no interface: their rate-limited queues hold repair
    port_t    back_port;
    bit<16>   coded_port;
    bit<40>   rate_bps;
    bit<32>   overhead_bytes;
    bit<32>   queue_bytes;  // the most that the modem is given
    bit<32>   residual_bytes;
    bit<32>   redundancy_bytes;
    bit<8>    margin;
    time_us_t timeout_us;
    time_us_t tolerance_us;  // a packet that misses its turn on the link by more is late
}

// All zero under the published rule.
struct adaptive_t {
    levels_t levels;
    bytes_t  absorber_bytes;
    bit<32>  tick_rate;  // in 2^30 microseconds; use fades by a half in eight ticks
    bit<1>   subscribers_send;
    port_t   first_line;  // ports with no interface, whose queues send a packet in each slot
    port_t   second_line;
    bit<32>  slot_ns;
    bit<8>   most_slots;
}

struct generation_t {
    bool    known;     // its slot has not gone to another generation
    count_t entered;   // packets sent on or held
    count_t admitted;  // packets sent on
}

struct buffer_t {
    bit<64> taken_bytes;  // since the pipeline was loaded
    bit<64> released_bytes;
    bit<64> held_bytes;
}

// controlplane/burette/devices/p4/counters.py names the counters after these and the next.
enum bit<3> event_t {
    RECEIVED = 0,
    FORWARDED = 1,
    DROPPED_OVERFLOW = 2,
    DROPPED_REFUSED = 3,
    DROPPED_SURPLUS = 4,
    DROPPED_STALE = 5,
    HELD = 6,
    LATE = 7
}

enum bit<3> lane_event_t { EXPRESSED = 0, SPILLED = 1, MARKED = 2, SPILL_LEFT = 3 }

const bit<8> ACROSS_LAPS = 1;

struct metadata_t {
    @field_list(ACROSS_LAPS) bool      held;
    @field_list(ACROSS_LAPS) port_t    in_port;
    @field_list(ACROSS_LAPS) class_t   class;
    @field_list(ACROSS_LAPS) lane_t    lane;
    @field_list(ACROSS_LAPS) time_us_t arrival_us;
    @field_list(ACROSS_LAPS) time_us_t now_us;
    @field_list(ACROSS_LAPS) time_us_t due_us;       // when it should have been looked at
    @field_list(ACROSS_LAPS) bit<32>   size_bytes;   // what the link charges for the packet
    @field_list(ACROSS_LAPS) bit<64>   place_bytes;  // what its buffer had taken before it
    @field_list(ACROSS_LAPS) bit<8>    lines_passed;
    link_t       link;
    adaptive_t   adaptive;
    generation_t generation;
    buffer_t     absorber;
    buffer_t     redundancy;
    microbits_t  backlog;      // of the modem, without this packet
    bit<32>      limit_bytes;  // it goes now if the modem then holds no more than this
    event_t      fate;         // and if not, this becomes of it
    port_t       hold_port;
    bit<3>       doublings;  // it takes 2^this slots there
    bit<1>       marks;
}

#endif
