// Finds the settings of the link that a frame belongs to, and drops a frame that belongs to none.
#ifndef BURETTE_FIND_LINK_P4
#define BURETTE_FIND_LINK_P4

#include "types.p4"

const bit<32> ETHERNET_BYTES = 14;

control FindLink(inout metadata_t meta, inout standard_metadata_t standard) {
    action titrate(port_t out_port, port_t front_port, port_t back_port, bit<16> coded_port,
                   bit<40> rate_bps, bit<32> overhead_bytes, bit<32> queue_bytes,
                   bit<32> residual_bytes, bit<32> redundancy_bytes, bit<8> margin,
                   time_us_t timeout_us, time_us_t tolerance_us, bytes_t express_bytes,
                   bytes_t budget_bytes, bytes_t sparse_bytes, bytes_t spill_bytes,
                   bytes_t mark_bytes, bytes_t absorber_bytes, bit<32> tick_rate,
                   bit<1> subscribers_send, port_t first_line, port_t second_line,
                   bit<32> slot_ns, bit<8> most_slots) {
        meta.link = {out_port, front_port, back_port, coded_port, rate_bps, overhead_bytes,
                     queue_bytes, residual_bytes, redundancy_bytes, margin, timeout_us,
                     tolerance_us};
        meta.adaptive = {{express_bytes, budget_bytes, sparse_bytes, spill_bytes, mark_bytes},
                         absorber_bytes, tick_rate, subscribers_send, first_line, second_line,
                         slot_ns, most_slots};
    }

    // One entry holds all of a link's settings, so a packet never sees half of a change.
    table links {
        key = { meta.in_port: exact @name("in_port"); }
        actions = { titrate; @defaultonly NoAction; }
        const default_action = NoAction;
        size = LINKS;
    }

    apply {
        if (!meta.held) {
            meta.in_port = standard.ingress_port;
            meta.arrival_us = standard.ingress_global_timestamp;
            meta.now_us = meta.arrival_us;
            meta.due_us = meta.arrival_us;
        }
        bool found = links.apply().hit;
        // What is still held for a removed link goes on with settings of zero, and is dropped.
        if (!meta.held) {
            if (!found) {
                mark_to_drop(standard);
                exit;
            }
            meta.size_bytes = standard.packet_length - ETHERNET_BYTES + meta.link.overhead_bytes;
        }
    }
}

#endif
