// What the controls of the Tofino titrator pass to one another.
#ifndef BURETTE_TYPES_P4
#define BURETTE_TYPES_P4

#include "../shared/classify.p4"

// A link has an entry for each direction, named by its port.
const bit<32> DIRECTIONS = 128;
const bit<32> PORTS = 1 << 9;

// controlplane/burette/devices/tofino/settings.py gives the first queue strict priority.
const QueueId_t SHOCK_ABSORBER = 0;
const QueueId_t REDUNDANCY_BUFFER = 1;

// The top 32 bits of the 48-bit nanosecond clock, so that the two wrap together.
typedef bit<32> ticks_t;

typedef bit<32> count_t;

// Crosses the traffic manager in front of each frame. The shaper may charge for it, so it is short.
header bridge_h {
    @padding bit<6> unused;
    class_t class;
    ticks_t arrival;
}

struct packet_t {
    bridge_h  bridge;
    headers_t frame;
}

struct ingress_t {
    bit<16> coded_port;
    count_t margin;
    count_t enough;  // size + margin
    bit<8>  colour;  // from the meter that follows the shock absorber
    bit<1>  refused;
}

struct egress_t {
    count_t margin;
    count_t enough;
    ticks_t timeout;
    ticks_t age;
    ticks_t time_left;  // negative once the packet is stale
    bit<1>  stale;
    bit<1>  surplus;
}

#endif
