// Follows the modem's queue, which drains at the link rate, and admits a packet that fits in it.
// BMv2's own queues count packets, not bytes, so they cannot stand in for the link.
#ifndef BURETTE_LINK_QUEUE_P4
#define BURETTE_LINK_QUEUE_P4

#include "types.p4"

// Held repair overtakes waiting frames inside BMv2, so timestamps can be a little out of order.
const time_us_t DISORDER_US = 1_000_000;

control AdmitIfRoom(inout metadata_t meta) {
    register<microbits_t>(LINKS) backlogs;
    register<time_us_t>(LINKS) drained_until_us;

    apply {
        bit<32> limit_bytes = meta.link.queue_bytes;
        if (meta.class == class_t.REPAIR) {
            // New repair waits behind what is already held.
            if (meta.fate != event_t.HELD || (!meta.held && meta.buffer.held_bytes != 0)) {
                return;
            }
            // Younger repair goes only when the link would otherwise soon be idle.
            limit_bytes = meta.in_front ? meta.link.residual_bytes : meta.link.residual_bytes >> 1;
        }

        microbits_t backlog;
        time_us_t then_us;
        backlogs.read(backlog, (bit<32>)meta.in_port);
        drained_until_us.read(then_us, (bit<32>)meta.in_port);
        if (then_us - meta.now_us > DISORDER_US) {
            microbits_t elapsed_us = (microbits_t)(meta.now_us - then_us);
            backlog = backlog |-| elapsed_us * (microbits_t)meta.link.rate_bps;
            drained_until_us.write((bit<32>)meta.in_port, meta.now_us);
        }

        microbits_t with_packet = backlog + (microbits_t)meta.size_bytes * MICROBITS_PER_BYTE;
        if (with_packet <= (microbits_t)limit_bytes * MICROBITS_PER_BYTE) {
            meta.ahead = backlog;
            backlog = with_packet;
            meta.fate = event_t.FORWARDED;
        }
        backlogs.write((bit<32>)meta.in_port, backlog);
    }
}

#endif
