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
    register<bit<104>>(LINKS * 2) free_at_ns;

    apply {
        bit<32> line = (bit<32>)meta.in_port;
        if (meta.lines_passed == 0) {
            meta.hold_port = meta.adaptive.first_line;
            meta.lines_passed = 1;
        } else {
            meta.hold_port = meta.adaptive.second_line;
            meta.lines_passed = LINES;
            line = line + LINKS;
        }

        // It should come back when the modem is down to half of the residual queue. The gap until
        // then, from the end of what is booked, is in nanobits, so that nothing need be divided.
        bit<104> now_ns = (bit<104>)meta.now_us * 1000;
        bit<104> rate_bps = (bit<104>)meta.link.rate_bps;
        bit<64> end_bytes = meta.place_bytes + (bit<64>)meta.size_bytes;
        bit<104> ahead = (bit<104>)(end_bytes |-| meta.absorber.released_bytes) * 8_000_000_000
                         + (bit<104>)meta.backlog * 1000;
        bit<104> gap;
        free_at_ns.read(gap, line);
        gap = ahead |-| ((bit<104>)meta.link.residual_bytes * 4_000_000_000
                         + (gap |-| now_ns) * rate_bps);

        // The greatest power of two that fits. The next packet books the rest.
#define IF_THERE_FIT(slots, more)                                              \
        if (meta.adaptive.most_slots >= slots &&                               \
            gap >= (bit<104>)meta.adaptive.slot_ns * rate_bps * slots) {       \
            meta.doublings = meta.doublings + 1;                               \
            more                                                               \
        }
        IF_THERE_FIT(2, IF_THERE_FIT(4, IF_THERE_FIT(8,
            IF_THERE_FIT(16, IF_THERE_FIT(32, IF_THERE_FIT(64, ))))))

        bit<104> end_ns;
        free_at_ns.read(end_ns, line);
        end_ns = now_ns + (end_ns |-| now_ns) + ((bit<104>)meta.adaptive.slot_ns << meta.doublings);
        free_at_ns.write(line, end_ns);
        meta.due_us = meta.now_us + (time_us_t)((end_ns - now_ns) * 1049 >> 20);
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
