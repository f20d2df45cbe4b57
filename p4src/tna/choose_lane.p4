// Gives a packet of an adaptive link its lane, or takes note of a report.
#ifndef BURETTE_CHOOSE_LANE_P4
#define BURETTE_CHOOSE_LANE_P4

#include "flow_meter.p4"
#include "queues.p4"

control ChooseLane(inout packet_t hdr, inout ingress_t meta) {
    MeterUse() use;
    FollowQueues() reported;

    // When each flow last had a packet absorbed. It has one there until a later one is served.
    Register<ticks_t, bit<16>>(1 << 16, 0) absorbed;
    Hash<bit<16>>(HashAlgorithm_t.CRC32) flow_hash;
    RegisterAction<ticks_t, bit<16>, bit<1>>(absorbed) absorb = {
        void apply(inout ticks_t arrival) { arrival = hdr.bridge.arrival; }
    };
    RegisterAction<ticks_t, bit<16>, bit<1>>(absorbed) absorb_if_waiting = {
        void apply(inout ticks_t arrival, out bit<1> goes_first) {
            goes_first = 0;
            if (arrival > meta.served) {
                arrival = hdr.bridge.arrival;
            } else {
                goes_first = 1;
            }
        }
    };

    apply {
        reported.apply(hdr.report, meta.in_port, meta.queues, meta.served);
        use.apply(hdr, meta);
        bit<16> slot = flow_hash.get(FLOW_KEY(meta));
        Triage.apply(hdr.bridge.class, meta.traits, meta.levels, meta.usage, meta.queues,
                     meta.choice);
        if (!hdr.report.isValid()) {
            if (hdr.bridge.class == class_t.REPAIR) {
                hdr.bridge.lane = lane_t.REDUNDANCY;
            } else {
                if (meta.choice.is_light == 1 && meta.choice.keeps_order == 1) {
                    meta.choice.is_light = absorb_if_waiting.execute(slot);
                } else if (meta.choice.is_light == 0 && meta.choice.lane == lane_t.ABSORBER) {
                    absorb.execute(slot);
                }
                if (meta.choice.is_light == 1) {
                    hdr.bridge.lane = lane_t.EXPRESS;
                } else {
                    hdr.bridge.lane = meta.choice.lane;
                    hdr.bridge.marks = meta.choice.marks;
                }
            }
        }
    }
}

#endif
