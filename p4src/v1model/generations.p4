// Counts the packets of each link's recent generations. A slot is tagged with run and generation,
// so a reused slot, a wrapped counter or a restarted encoder inherits nothing.
#ifndef BURETTE_GENERATIONS_P4
#define BURETTE_GENERATIONS_P4

#include "types.p4"

const bit<32> SLOTS = 256;

register<bit<64>>(LINKS * SLOTS) generations;

bit<32> slot_of(in port_t in_port, in bit<32> tag) {
    return (bit<32>)in_port * SLOTS + (tag & (SLOTS - 1));
}

control LookUpGeneration(in coding_h coding, inout metadata_t meta) {
    apply {
        if (meta.class != class_t.OTHER) {
            bit<64> slot;
            generations.read(slot, slot_of(meta.in_port, coding.tag));
            if (slot[63:32] == coding.tag) {
                meta.generation = {true, slot[31:16], slot[15:0]};
            }
        }
    }
}

control CountInGeneration(in coding_h coding, in metadata_t meta) {
    apply {
        bool admitted = meta.fate == event_t.FORWARDED;
        bool entered = !meta.held && (admitted || meta.fate == event_t.HELD);
        // Repair that was held for so long that its slot was reused must not take the slot back.
        if (meta.class != class_t.OTHER && (entered || (admitted && meta.generation.known))) {
            generations.write(slot_of(meta.in_port, coding.tag),
                              coding.tag
                              ++ (meta.generation.entered |+| (count_t)(bit<1>)entered)
                              ++ (meta.generation.admitted |+| (count_t)(bit<1>)admitted));
        }
    }
}

#endif
