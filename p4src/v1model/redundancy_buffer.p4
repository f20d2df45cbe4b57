// Keeps account of the repair bytes that circle through a link's hold port.
#ifndef BURETTE_REDUNDANCY_BUFFER_P4
#define BURETTE_REDUNDANCY_BUFFER_P4

#include "types.p4"

// BMv2 can lose a recirculating packet without a word. A loop that has been silent for this long
// is empty, whatever the account says.
const time_us_t SILENCE_US = 10_000_000;

register<bit<32>>(LINKS) redundancy_bytes;
register<time_us_t>(LINKS) last_lap_us;

control MeasureRedundancy(inout metadata_t meta) {
    apply {
        time_us_t lap_us;
        redundancy_bytes.read(meta.held_bytes, (bit<32>)meta.in_port);
        last_lap_us.read(lap_us, (bit<32>)meta.in_port);
        if (meta.held) {
            meta.held_bytes = meta.held_bytes |-| meta.size_bytes;
        } else if ((meta.now_us |-| lap_us) > SILENCE_US) {
            meta.held_bytes = 0;
        }
    }
}

control RecordRedundancy(in metadata_t meta) {
    apply {
        if (meta.fate == event_t.HELD) {
            redundancy_bytes.write((bit<32>)meta.in_port, meta.held_bytes + meta.size_bytes);
            last_lap_us.write((bit<32>)meta.in_port, meta.now_us);
        } else {
            redundancy_bytes.write((bit<32>)meta.in_port, meta.held_bytes);
        }
    }
}

#endif
