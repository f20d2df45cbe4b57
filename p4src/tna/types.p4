// What the controls of the Tofino titrator pass to one another.
#ifndef BURETTE_TYPES_P4
#define BURETTE_TYPES_P4

#include "../shared/triage.p4"

// A link has an entry for each direction, named by its port.
const bit<32> DIRECTIONS = 128;
const bit<32> PORTS = 1 << 9;

// Each pipe's port 68 leads back into that pipe.
#define RECIRCULATION 9w68 &&& 9w0x7f

// The top 32 bits of the 48-bit nanosecond clock, so that the two wrap together.
typedef bit<32> ticks_t;

typedef bit<32> count_t;

// Crosses the traffic manager in front of each frame. The shaper may charge for it, so it is short.
header bridge_h {
    @padding bit<3> unused;
    lane_t  lane;
    bit<1>  marks;
    class_t class;
    ticks_t arrival;
}

// Ingress cannot see the queues. So egress mirrors the start of each frame that leaves an adaptive
// link back to the link's ingress, behind this.
header report_h {
    bit<8>  lane;
    bit<16> in_port;
    bytes_t queue_bytes;    // in the frame's lane
    bytes_t express_bytes;  // its length, if it took that lane
    ticks_t arrival;
}

const bit<3> REPORT = 1;

struct packet_t {
    report_h  report;
    bridge_h  bridge;
    headers_t frame;
}

struct ingress_t {
    PortId_t in_port;        // a report has that of its frame
    bytes_t  express_bytes;  // 0 but in a report
    bit<16>  coded_port;
    count_t  margin;
    count_t  enough;  // size + margin
    bit<8>   colour;  // from the meter that follows the shock absorber
    bit<1>   refused;
    bit<1>   has_link;
    bit<1>   adapts;
    bit<1>   subscribers_send;
    levels_t levels;
    flow_t   flow;
    traits_t traits;
    usage_t  usage;
    queues_t queues;
    ticks_t  served;  // when the last frame to leave the shock absorber had come
    ticks_t  period;
    choice_t choice;
    bit<1>   waits;  // its flow has a packet in the shock absorber
}

#define IS_ARRIVAL (meta.has_link == 1 && !hdr.report.isValid())

// A hash takes no structure.
#define FLOW_KEY(meta)                                                                         \
    {meta.in_port, meta.flow.source, meta.flow.source_host, meta.flow.destination,             \
     meta.flow.destination_host, meta.flow.source_port, meta.flow.destination_port}

struct egress_t {
    count_t    margin;
    count_t    enough;
    ticks_t    timeout;
    ticks_t    age;
    ticks_t    time_left;  // negative once the packet is stale
    bit<1>     stale;
    bit<1>     surplus;
    MirrorId_t session;
    bit<8>     lane;  // these are for the report
    bit<16>    in_port;
    bytes_t    queue_bytes;
    bytes_t    more_bytes;
    bytes_t    express_bytes;
}

#endif
