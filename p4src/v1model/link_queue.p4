// Follows the modem's queue, which drains at the link rate, and admits a packet that fits in it.
// BMv2's own queues count packets, not bytes, so they cannot stand in for the link.
#ifndef BURETTE_LINK_QUEUE_P4
#define BURETTE_LINK_QUEUE_P4

#include "types.p4"

// A held packet overtakes waiting frames inside BMv2, so timestamps can be a little out of order.
const time_us_t DISORDER_US = 1_000_000;

register<microbits_t>(LINKS) backlogs;

control DrainModem(inout metadata_t meta) {
    register<time_us_t>(LINKS) drained_until_us;

    apply {
        time_us_t then_us;
        backlogs.read(meta.backlog, (bit<32>)meta.in_port);
        drained_until_us.read(then_us, (bit<32>)meta.in_port);
        if (then_us - meta.now_us > DISORDER_US) {
            microbits_t elapsed_us = (microbits_t)(meta.now_us - then_us);
            meta.backlog = meta.backlog |-| elapsed_us * (microbits_t)meta.link.rate_bps;
            drained_until_us.write((bit<32>)meta.in_port, meta.now_us);
        }
    }
}

control AdmitIfRoom(inout metadata_t meta) {
    apply {
        microbits_t with_packet = meta.backlog + (microbits_t)meta.size_bytes * MICROBITS_PER_BYTE;
        if (with_packet <= (microbits_t)meta.limit_bytes * MICROBITS_PER_BYTE) {
            meta.fate = event_t.FORWARDED;
            backlogs.write((bit<32>)meta.in_port, with_packet);
        } else {
            backlogs.write((bit<32>)meta.in_port, meta.backlog);
        }
    }
}

// P4 cannot divide.
bytes_t bytes_in(in microbits_t backlog) {
    return (bytes_t)((bit<128>)backlog * ((1 << 64) / 8_000_000 + 1) >> 64);
}

#endif
