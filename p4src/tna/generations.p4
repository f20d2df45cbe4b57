// Counts the packets of each direction's recent generations: once as they enter the queues, and
// once as they leave. A slot is tagged with run and generation, so a reused slot, a wrapped counter
// or a restarted encoder inherits nothing.
//
// A stateful ALU has two comparisons and two inputs: here the tag, and size + margin.
#ifndef BURETTE_GENERATIONS_P4
#define BURETTE_GENERATIONS_P4

#include "types.p4"

struct slot_t {
    count_t count;
    bit<32> tag;
}

// Each pipe has registers of its own, and 64 ports. Each port gets 1,024 slots.
typedef bit<16> slot_index_t;
const bit<32> SLOTS = 1 << 16;
#define SLOT_OF(port, tag) (port[5:0] ++ tag[9:0])

control CountEntering(in PortId_t port, in class_t class, in coding_h coding, in count_t enough,
                      inout bit<1> refused) {
    Register<slot_t, slot_index_t>(SLOTS, {0, 0}) slots;

    RegisterAction<slot_t, slot_index_t, bit<1>>(slots) count_source = {
        void apply(inout slot_t slot) {
            if (slot.tag == coding.tag) {
                slot.count = slot.count |+| 1;
            } else {
                slot.count = 1;
            }
            slot.tag = coding.tag;
        }
    };

    RegisterAction<slot_t, slot_index_t, bit<1>>(slots) count_repair = {
        void apply(inout slot_t slot, out bit<1> surplus) {
            surplus = 0;
            if (slot.tag != coding.tag) {
                slot.count = 1;
            } else if (slot.count < enough) {
                slot.count = slot.count + 1;
            } else {
                surplus = 1;
            }
            slot.tag = coding.tag;
        }
    };

    apply {
        if (class == class_t.SOURCE) {
            count_source.execute(SLOT_OF(port, coding.tag));
        } else if (class == class_t.REPAIR) {
            refused = count_repair.execute(SLOT_OF(port, coding.tag));
        }
    }
}

control CountLeaving(in PortId_t port, in class_t class, in coding_h coding, in count_t enough,
                     inout bit<1> dropped) {
    Register<slot_t, slot_index_t>(SLOTS, {0, 0}) slots;

    RegisterAction<slot_t, slot_index_t, bit<1>>(slots) count_source = {
        void apply(inout slot_t slot) {
            if (slot.tag == coding.tag) {
                slot.count = slot.count |+| 1;
            } else {
                slot.count = 1;
            }
            slot.tag = coding.tag;
        }
    };

    // Repair that waited for so long that its slot was reused must not take the slot back. It goes
    // uncounted, as does that of a generation with no source here. Ingress has limited both.
    RegisterAction<slot_t, slot_index_t, bit<1>>(slots) count_repair = {
        void apply(inout slot_t slot, out bit<1> surplus) {
            surplus = 0;
            if (slot.tag == coding.tag) {
                if (slot.count < enough) {
                    slot.count = slot.count + 1;
                } else {
                    surplus = 1;
                }
            }
        }
    };

    apply {
        if (class == class_t.SOURCE) {
            count_source.execute(SLOT_OF(port, coding.tag));
        } else if (class == class_t.REPAIR) {
            dropped = count_repair.execute(SLOT_OF(port, coding.tag));
        }
    }
}

#endif
