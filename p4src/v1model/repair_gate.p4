// Decides whether a packet of the redundancy buffer is still wanted: as it arrives, and on each lap
// while it is held. A spilled packet is like repair that is never surplus.
#ifndef BURETTE_REPAIR_GATE_P4
#define BURETTE_REPAIR_GATE_P4

#include "types.p4"

control RepairGate(in coding_h coding, inout metadata_t meta) {
    apply {
        bool is_repair = meta.class == class_t.REPAIR;
        count_t enough = (count_t)coding.size + (count_t)meta.link.margin;
        meta.fate = event_t.HELD;
        if (meta.held) {
            if (is_repair && meta.generation.admitted >= enough) {
                meta.fate = event_t.DROPPED_SURPLUS;
            } else if (meta.now_us - meta.arrival_us > meta.link.timeout_us) {
                meta.fate = event_t.DROPPED_STALE;
            }
        } else if (is_repair && meta.generation.entered >= enough) {
            meta.fate = event_t.DROPPED_REFUSED;
        } else if (meta.redundancy.held_bytes + (bit<64>)meta.size_bytes >
                   (bit<64>)meta.link.redundancy_bytes) {
            meta.fate = event_t.DROPPED_OVERFLOW;
        }
        if (meta.fate != event_t.HELD) {
            meta.limit_bytes = 0;
        }
    }
}

#endif
