// Keeps account of the repair and spill that circle through a link's two hold ports.
//
// A loop is no FIFO: when room opens, it offers whatever happens to pass, while older repair goes
// stale. So the oldest packets circle in a short front loop, which has the first claim on room.
#ifndef BURETTE_REDUNDANCY_BUFFER_P4
#define BURETTE_REDUNDANCY_BUFFER_P4

#include "types.p4"

// BMv2 can lose a recirculating packet without a word. Loops that have been silent for this long
// are empty, whatever the account says.
const time_us_t SILENCE_US = 10_000_000;

register<bit<64>>(LINKS) taken_bytes;
register<bit<64>>(LINKS) released_bytes;
register<time_us_t>(LINKS) last_lap_us;

control MeasureRedundancy(inout metadata_t meta) {
    apply {
        time_us_t lap_us;
        taken_bytes.read(meta.redundancy.taken_bytes, (bit<32>)meta.in_port);
        released_bytes.read(meta.redundancy.released_bytes, (bit<32>)meta.in_port);
        last_lap_us.read(lap_us, (bit<32>)meta.in_port);
        if (!meta.held) {
            meta.place_bytes = meta.redundancy.taken_bytes;
            if ((meta.now_us |-| lap_us) > SILENCE_US) {
                meta.redundancy.released_bytes = meta.redundancy.taken_bytes;
            }
        }
        meta.redundancy.held_bytes = meta.redundancy.taken_bytes |-| meta.redundancy.released_bytes;
        bit<64> older_bytes = meta.place_bytes |-| meta.redundancy.released_bytes;
        bit<64> front_bytes = (bit<64>)meta.link.residual_bytes + meta.redundancy.held_bytes / 8;
        if (older_bytes <= front_bytes) {
            meta.hold_port = meta.link.front_port;
            meta.limit_bytes = meta.link.residual_bytes;
        } else {
            // A younger packet goes only when the link would otherwise soon be idle.
            meta.hold_port = meta.link.back_port;
            meta.limit_bytes = meta.link.residual_bytes >> 1;
        }
        // It waits for the shock absorber, and a new one for all that is already held.
        if (meta.absorber.held_bytes != 0 || (!meta.held && meta.redundancy.held_bytes != 0)) {
            meta.limit_bytes = 0;
        }
    }
}

control RecordRedundancy(in metadata_t meta) {
    apply {
        bit<64> size_bytes = (bit<64>)meta.size_bytes;
        bit<64> released = meta.redundancy.released_bytes;
        if (meta.fate == event_t.HELD) {
            last_lap_us.write((bit<32>)meta.in_port, meta.now_us);
            if (!meta.held) {
                taken_bytes.write((bit<32>)meta.in_port, meta.redundancy.taken_bytes + size_bytes);
            }
        } else if (meta.held && size_bytes <= meta.redundancy.held_bytes) {
            released = released + size_bytes;
        }
        released_bytes.write((bit<32>)meta.in_port, released);
    }
}

#endif
