// Counts what each flow, subscriber and link has offered lately, as the RTL's flow meter does.
// All links share the tables. A flow has two slots, and is taken for a heavy one only if it meets
// one in both.
#ifndef BURETTE_FLOW_METER_P4
#define BURETTE_FLOW_METER_P4

#include "types.p4"

const bit<32> FLOW_SLOTS = 1 << 15;
const bit<32> SUBSCRIBER_SLOTS = 1 << 14;
const bytes_t MOST_USE = (1 << 28) - 1;  // so that triage can multiply by 16

// A slot stores when it was last seen, a note, and up to three counts.
struct flow_slot_t {
    bit<32> index;
    bit<32> age_ticks;
    bit<64> note;  // where its newest packet is in the shock absorber
    bytes_t all;
}

struct slot_t {
    bit<32> index;
    bit<32> age_ticks;
    bit<64> note;  // of a link, its strain
    bytes_t all;
    bytes_t express;
    bytes_t more;  // of a subscriber, its top flow's use; of a link, what was spilled or marked
}

struct slots_t {
    flow_slot_t flow;
    flow_slot_t twin;
    slot_t      subscriber;
    slot_t      link;
}

const bit<32> FIRST_TWIN = FLOW_SLOTS;
const bit<32> FIRST_SUBSCRIBER = FIRST_TWIN + FLOW_SLOTS;
const bit<32> FIRST_LINK = FIRST_SUBSCRIBER + SUBSCRIBER_SLOTS;

register<bit<208>>(FIRST_LINK + LINKS) uses;

// 256 / 2^(ticks / 8), from 7 ticks down to 0.
const bit<128> LEFT = 16w140 ++ 16w152 ++ 16w166 ++ 16w181 ++ 16w197 ++ 16w215 ++ 16w235 ++ 16w256;

#define TICKS(time_us) ((bit<80>)(time_us) * (bit<80>)meta.adaptive.tick_rate >> 30)

// These are macros since p4c copies a structure for each call, and BMv2 is slow to.
#define READ_SLOT(slot)                                                                \
    uses.read(stored, slot.index);                                                     \
    slot.age_ticks = 255 - (bit<32>)(255 |-| (TICKS(meta.now_us) |-| TICKS(stored[207:160]))); \
    left = (LEFT >> (slot.age_ticks[2:0] ++ 4w0) & 0xffff) << 32 >> slot.age_ticks[7:3];       \
    slot.note = stored[159:96];                                                        \
    slot.all = (bytes_t)((bit<128>)stored[95:64] * left >> 40)

#define READ_REST(slot)                                               \
    slot.express = (bytes_t)((bit<128>)stored[63:32] * left >> 40); \
    slot.more = (bytes_t)((bit<128>)stored[31:0] * left >> 40)

#define PLUS(count, bytes) (MOST_USE - (MOST_USE |-| (count) + (bytes)))

#define WRITE_SLOT(slot, express, more) \
    uses.write(slot.index, meta.now_us ++ slot.note ++ PLUS(slot.all, meta.size_bytes) ++ (express) ++ (more))

control ReadUse(in flow_t flow, in metadata_t meta, out slots_t slots, out usage_t usage) {
    apply {
        // Two different CRCs, or flows that met in one table would meet in both.
        hash(slots.flow.index, HashAlgorithm.crc32, 32w0, {(bit<16>)meta.in_port, flow}, FLOW_SLOTS);
        hash(slots.twin.index, HashAlgorithm.crc16, FIRST_TWIN, {(bit<16>)meta.in_port, flow},
             FLOW_SLOTS);
        bit<32> subscriber = meta.adaptive.subscribers_send == 1 ? flow.source : flow.destination;
        hash(slots.subscriber.index, HashAlgorithm.crc32, FIRST_SUBSCRIBER,
             {(bit<16>)meta.in_port, subscriber}, SUBSCRIBER_SLOTS);
        slots.link.index = FIRST_LINK + (bit<32>)meta.in_port;

        bit<208> stored;
        bit<128> left;
        READ_SLOT(slots.flow);
        READ_SLOT(slots.twin);
        READ_SLOT(slots.subscriber);
        READ_REST(slots.subscriber);
        READ_SLOT(slots.link);
        READ_REST(slots.link);

        // A flow cannot have sent more than its subscriber, whichever others share its slots.
        bytes_t own = min(min(slots.flow.all, slots.twin.all), slots.subscriber.all);
        usage = {own, own + (slots.subscriber.more |-| own), slots.subscriber.all,
                 slots.subscriber.express, slots.link.all, slots.link.express};
    }
}

control AddUse(in metadata_t meta, in bytes_t flow_bytes, inout slots_t slots) {
    apply {
        // The strain rises in each tick that begins with over 3/64 of the link's use spilled.
        if (slots.link.more > (slots.link.all >> 5) + (slots.link.all >> 6)) {
            if (slots.link.age_ticks != 0 && slots.link.note < 255) {
                slots.link.note = slots.link.note + 1;
            }
        } else {
            slots.link.note = slots.link.note |-| (bit<64>)slots.link.age_ticks;
        }

        bytes_t expressed = 0;
        bytes_t spilled = 0;
        if (meta.lane == lane_t.EXPRESS) {
            expressed = meta.size_bytes;
        } else if (meta.lane == lane_t.REDUNDANCY || meta.marks == 1) {
            spilled = meta.size_bytes;
        }
        if (meta.lane == lane_t.ABSORBER) {
            slots.flow.note = meta.absorber.taken_bytes + 1;
            slots.twin.note = slots.flow.note;
        }
        bytes_t sent = PLUS(flow_bytes, meta.size_bytes);
        WRITE_SLOT(slots.flow, 32w0, 32w0);
        WRITE_SLOT(slots.twin, 32w0, 32w0);
        WRITE_SLOT(slots.subscriber, PLUS(slots.subscriber.express, expressed),
                   sent + (slots.subscriber.more |-| sent));
        WRITE_SLOT(slots.link, PLUS(slots.link.express, expressed), PLUS(slots.link.more, spilled));
    }
}

#endif
