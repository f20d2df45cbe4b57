// What the controls of the v1model titrator pass to one another.
#ifndef BURETTE_TYPES_P4
#define BURETTE_TYPES_P4

#include "../shared/classify.p4"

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
    bit<32>   queue_bytes;  // shock absorber plus residual queue
    bit<32>   residual_bytes;
    bit<32>   redundancy_bytes;
    bit<8>    margin;
    time_us_t timeout_us;
    time_us_t tolerance_us;  // a packet that misses its turn on the link by more is late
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

// controlplane/burette/devices/p4/counters.py names the counters after these.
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

const bit<8> ACROSS_LAPS = 1;

struct metadata_t {
    @field_list(ACROSS_LAPS) bool      held;
    @field_list(ACROSS_LAPS) port_t    in_port;
    @field_list(ACROSS_LAPS) time_us_t arrival_us;
    @field_list(ACROSS_LAPS) time_us_t now_us;
    @field_list(ACROSS_LAPS) bit<32>   size_bytes;   // what the link charges for the packet
    @field_list(ACROSS_LAPS) bit<64>   place_bytes;  // what the buffer had taken before it
    link_t       link;
    class_t      class;
    generation_t generation;
    buffer_t     buffer;
    bool         in_front;  // among the oldest repair that is held
    event_t      fate;
    microbits_t  ahead;  // in the modem's queue when this packet was admitted
}

#endif
