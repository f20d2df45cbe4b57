// Adaptive mode's main queue, which keeps its order and empties at the link rate.
//
// BMv2 can pace a port only in packets a second, and cannot hold its head back. So a port serves as
// a delay line of equal slots, and a packet books as many as it must wait, with copies that egress
// drops. What the express lane sends meanwhile makes it come back early. A second line makes up
// for that, and is short enough to leave little error of its own.
#ifndef BURETTE_SHOCK_ABSORBER_P4
#define BURETTE_SHOCK_ABSORBER_P4

#include "types.p4"

const bit<8> LINES = 2;

register<bit<64>>(LINKS) absorbed_bytes;
register<bit<64>>(LINKS) delivered_bytes;  // the end of the last packet to leave

control MeasureAbsorber(inout metadata_t meta) {
    apply {
        absorbed_bytes.read(meta.absorber.taken_bytes, (bit<32>)meta.in_port);
        delivered_bytes.read(meta.absorber.released_bytes, (bit<32>)meta.in_port);
        meta.absorber.held_bytes = meta.absorber.taken_bytes - meta.absorber.released_bytes;
    }
}

control AwaitTurn(inout metadata_t meta) {
    apply {
        if (!meta.held) {
            meta.place_bytes = meta.absorber.taken_bytes;
        }
        meta.fate = event_t.HELD;
        if (meta.adaptive.absorber_bytes == 0 ||
            (!meta.held && meta.absorber.held_bytes + (bit<64>)meta.size_bytes >
                           (bit<64>)meta.adaptive.absorber_bytes)) {
            meta.fate = event_t.DROPPED_OVERFLOW;
        } else if (meta.lines_passed == LINES) {
            // It does not wait for older packets, which BMv2 may have lost. An empty modem takes
            // a frame of any size.
            meta.limit_bytes = meta.link.queue_bytes + (meta.size_bytes |-| meta.link.queue_bytes);
        } else if (meta.place_bytes <= meta.absorber.released_bytes) {
            meta.limit_bytes = meta.link.residual_bytes;
        }
    }
}

control BookSlots(inout metadata_t meta) {
    register<bit<64>>(LINKS * 2) free_at_ns;

    apply {
        bit<1> is_second = (bit<1>)(meta.lines_passed != 0);
        bit<32> line = (bit<32>)(meta.in_port ++ is_second);
        meta.hold_port = is_second == 1 ? meta.adaptive.second_line : meta.adaptive.first_line;
        meta.lines_passed = 1 + (bit<8>)is_second;

        bit<64> now_ns = (bit<64>)meta.now_us * 1000;
        bit<64> booked_ns;
        free_at_ns.read(booked_ns, line);
        booked_ns = booked_ns |-| now_ns;

        // It should come back when the modem is down to half of the residual queue. These are in
        // nanobits, so that nothing need be divided by the rate.
        bit<64> ahead_bytes = meta.place_bytes + (bit<64>)meta.size_bytes
                              |-| meta.absorber.released_bytes;
        bit<104> rate_bps = (bit<104>)meta.link.rate_bps;
        bit<104> gap = (bit<104>)meta.backlog * 1000 + (bit<104>)ahead_bytes * 8_000_000_000
                       |-| (bit<104>)meta.link.residual_bytes * 4_000_000_000
                           + (bit<104>)booked_ns * rate_bps;
        bit<104> slot = (bit<104>)meta.adaptive.slot_ns * rate_bps;

        // The greatest power of two that fits. The next packet books the rest.
#define FIT(n) (bit<3>)(bit<1>)(gap >= slot * (n) && meta.adaptive.most_slots >= (n))
        meta.doublings = FIT(2) + FIT(4) + FIT(8) + FIT(16) + FIT(32) + FIT(64);
#undef FIT
        booked_ns = booked_ns + ((bit<64>)meta.adaptive.slot_ns << meta.doublings);
        free_at_ns.write(line, now_ns + booked_ns);
        meta.due_us = meta.now_us + (time_us_t)(booked_ns * 1049 >> 20);
    }
}

control RecordAbsorber(inout metadata_t meta) {
    apply {
        bit<64> end_bytes = meta.place_bytes + (bit<64>)meta.size_bytes;
        if (meta.fate == event_t.HELD) {
            if (!meta.held) {
                absorbed_bytes.write((bit<32>)meta.in_port, end_bytes);
            }
            BookSlots.apply(meta);
        } else if (meta.held && end_bytes > meta.absorber.released_bytes) {
            delivered_bytes.write((bit<32>)meta.in_port, end_bytes);
        }
    }
}

#endif
