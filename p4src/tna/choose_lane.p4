// Gives a packet its lane. Under the published rule every level is 0, and only its class counts.
#ifndef BURETTE_CHOOSE_LANE_P4
#define BURETTE_CHOOSE_LANE_P4

#include "flow_meter.p4"

#define TAKE(chosen, is_marked)              \
    hdr.bridge.lane = lane_t.chosen;         \
    hdr.bridge.marks = is_marked;            \
    queue = (QueueId_t)(bit<2>)lane_t.chosen

control ChooseLane(inout packet_t hdr, inout ingress_t meta, inout QueueId_t queue) {
    MeterUse() use;

    // When each flow last had a packet absorbed. It has one there until a later one is served.
    Register<ticks_t, bit<16>>(1 << 16, 0) absorbed;
    Hash<bit<16>>(HashAlgorithm_t.CRC32) flow_hash;
    RegisterAction<ticks_t, bit<16>, bit<1>>(absorbed) absorb = {
        void apply(inout ticks_t arrival) { arrival = hdr.bridge.arrival; }
    };
    RegisterAction<ticks_t, bit<16>, bit<1>>(absorbed) absorb_if_waiting = {
        void apply(inout ticks_t arrival, out bit<1> waits) {
            waits = 0;
            if (arrival > meta.served) {
                arrival = hdr.bridge.arrival;
                waits = 1;
            }
        }
    };

    apply {
        use.apply(hdr, meta);
        bit<16> slot = flow_hash.get(FLOW_KEY(meta));
        Triage.apply(hdr.bridge.class, meta.traits, meta.levels, meta.usage, meta.queues,
                     meta.choice);
        if (IS_ARRIVAL && meta.adapts == 1 && hdr.bridge.class != class_t.REPAIR) {
            if (meta.choice.is_light == 1 && meta.choice.keeps_order == 1) {
                meta.waits = absorb_if_waiting.execute(slot);
            } else if (meta.choice.is_light == 0 && meta.choice.lane == lane_t.ABSORBER) {
                absorb.execute(slot);
            }
        }
        if (meta.choice.is_light == 1 && meta.waits == 0) {
            TAKE(EXPRESS, 0);
        } else if (hdr.bridge.class == class_t.REPAIR ||
                   (meta.adapts == 1 && meta.choice.lane == lane_t.REDUNDANCY)) {
            TAKE(REDUNDANCY, 0);
        } else if (meta.choice.marks == 1) {
            TAKE(ABSORBER, 1);
        } else {
            TAKE(ABSORBER, 0);
        }
    }
}

#endif
