// Counts what each flow, subscriber and link has offered lately, as the RTL's flow meter does.
// All links share the tables. A flow has two slots, and is taken for a heavy one only if it meets
// one in both.
//
// p4c copies an expression to wherever its result is used, and BMv2 then works it out each time.
// So a value that is used often is read from a register, and changed in place.
#ifndef BURETTE_FLOW_METER_P4
#define BURETTE_FLOW_METER_P4

#include "types.p4"

const bit<32> FLOW_SLOTS = 1 << 15;
const bit<32> SUBSCRIBER_SLOTS = 1 << 14;

// The links come first in every table, and then subscribers, flows and their twins.
const bit<32> FIRST_SUBSCRIBER = LINKS;
const bit<32> FIRST_FLOW = FIRST_SUBSCRIBER + SUBSCRIBER_SLOTS;
const bit<32> FIRST_TWIN = FIRST_FLOW + FLOW_SLOTS;
const bit<32> ALL_SLOTS = FIRST_TWIN + FLOW_SLOTS;

register<bit<64>>(ALL_SLOTS) seen_ticks;
register<bytes_t>(ALL_SLOTS) uses;
register<bytes_t>(FIRST_FLOW) express_uses;
register<bytes_t>(FIRST_FLOW) top_uses;
register<bytes_t>(LINKS) spilled_uses;  // or marked
register<bit<64>>(LINKS) strains;
register<bit<64>>(ALL_SLOTS) newest_bytes;  // where a flow's last packet is in the shock absorber

struct slots_t {
    bit<32> flow;
    bit<32> twin;
    bit<32> subscriber;
}

// 256 / 2^(ticks / 8), from 7 ticks down to 0.
const bit<128> LEFT = 16w140 ++ 16w152 ++ 16w166 ++ 16w181 ++ 16w197 ++ 16w215 ++ 16w235 ++ 16w256;

// Brings a slot to the present, and leaves in `left` the 2^32nds that remain of its counts.
#define VISIT(slot)                                                               \
    seen_ticks.read(left, slot);                                                  \
    seen_ticks.write(slot, now_ticks);                                            \
    left = 255 |-| (255 |-| (now_ticks - left));                                  \
    left = (bit<64>)(bit<16>)(LEFT >> (bit<7>)((bit<7>)left << 4)) << 24 >> left[7:3]

#define FADE(counts, slot, count) \
    counts.read(count, slot);     \
    count = (bytes_t)((bit<64>)count * left >> 32)

// Adds the packet to the counts that do not depend on its lane. `usage` is as it was before.
control MeterUse(in flow_t flow, in metadata_t meta, out slots_t slots, out usage_t usage,
                 out bit<64> strain) {
    register<bit<64>>(1) present;

    apply {
        bit<32> link = (bit<32>)meta.in_port;
        // Two different CRCs, or flows that met in one table would meet in both.
        hash(slots.flow, HashAlgorithm.crc32, FIRST_FLOW, {link, flow}, FLOW_SLOTS);
        hash(slots.twin, HashAlgorithm.crc16, FIRST_TWIN, {link, flow}, FLOW_SLOTS);
        bit<32> subscriber = meta.adaptive.subscribers_send == 1 ? flow.source : flow.destination;
        hash(slots.subscriber, HashAlgorithm.crc32, FIRST_SUBSCRIBER, {link, subscriber},
             SUBSCRIBER_SLOTS);

        bit<64> now_ticks;
        present.write(0, (bit<64>)((bit<80>)meta.now_us * (bit<80>)meta.adaptive.tick_rate >> 30));
        present.read(now_ticks, 0);
        bit<64> left;

        VISIT(slots.flow);
        FADE(uses, slots.flow, usage.flow);
        uses.write(slots.flow, usage.flow + meta.size_bytes);

        bytes_t twin;
        VISIT(slots.twin);
        FADE(uses, slots.twin, twin);
        uses.write(slots.twin, twin + meta.size_bytes);

        VISIT(slots.subscriber);
        FADE(uses, slots.subscriber, usage.subscriber);
        FADE(express_uses, slots.subscriber, usage.subscriber_express);
        FADE(top_uses, slots.subscriber, usage.top_flow);
        // A flow cannot have sent more than its subscriber, whichever others share its slots.
        usage.flow = usage.flow - (usage.flow |-| twin);
        usage.flow = usage.flow - (usage.flow |-| usage.subscriber);
        uses.write(slots.subscriber, usage.subscriber + meta.size_bytes);
        express_uses.write(slots.subscriber, usage.subscriber_express);
        top_uses.write(slots.subscriber,
                       usage.top_flow + ((usage.flow + meta.size_bytes) |-| usage.top_flow));
        usage.top_flow = usage.top_flow + (usage.flow |-| usage.top_flow);

        bytes_t spilled;
        bit<64> then_ticks;
        seen_ticks.read(then_ticks, link);
        VISIT(link);
        FADE(uses, link, usage.link);
        FADE(express_uses, link, usage.link_express);
        FADE(spilled_uses, link, spilled);
        uses.write(link, usage.link + meta.size_bytes);
        express_uses.write(link, usage.link_express);
        spilled_uses.write(link, spilled);

        // The strain rises in each tick that begins with over 3/64 of the link's use spilled.
        strains.read(strain, link);
        if (now_ticks != then_ticks) {
            if (spilled > (usage.link >> 5) + (usage.link >> 6)) {
                strains.write(link, 255 - (254 |-| strain));
            } else {
                strains.write(link, strain |-| (now_ticks - then_ticks));
            }
        }
    }
}

#define ADD_PACKET(counts, slot) \
    counts.read(count, slot);    \
    counts.write(slot, count + meta.size_bytes)

control MeterLane(in metadata_t meta, in slots_t slots) {
    apply {
        bytes_t count;
        if (meta.lane == lane_t.EXPRESS) {
            ADD_PACKET(express_uses, slots.subscriber);
            ADD_PACKET(express_uses, (bit<32>)meta.in_port);
        } else {
            if (meta.lane == lane_t.REDUNDANCY || meta.marks == 1) {
                ADD_PACKET(spilled_uses, (bit<32>)meta.in_port);
            }
            if (meta.lane == lane_t.ABSORBER) {
                newest_bytes.write(slots.flow, meta.absorber.taken_bytes + 1);
                newest_bytes.write(slots.twin, meta.absorber.taken_bytes + 1);
            }
        }
    }
}

// A slot that another link's flow wrote may point anywhere.
#define IS_HELD(place) (place - 1 - absorber.released_bytes < absorber.held_bytes)

bool flow_waits(in buffer_t absorber, in slots_t slots) {
    bit<64> own;
    bit<64> twin;
    newest_bytes.read(own, slots.flow);
    newest_bytes.read(twin, slots.twin);
    return IS_HELD(own) && IS_HELD(twin);
}

#endif
