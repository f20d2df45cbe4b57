// Gives an arriving packet its lane. Under the published rule the modem is the shock absorber, so
// all but repair goes straight there, as in the express lane.
#ifndef BURETTE_CHOOSE_LANE_P4
#define BURETTE_CHOOSE_LANE_P4

#include "../shared/mark.p4"
#include "flow_meter.p4"
#include "link_queue.p4"

// The lower half of a link's strain does not count, so that a burst of slow start is none.
const bit<64> LEAST_STRAIN = 128;

control ChooseLane(inout headers_t hdr, inout metadata_t meta) {
    apply {
        if (meta.class == class_t.REPAIR) {
            meta.lane = lane_t.REDUNDANCY;
        } else if (meta.adaptive.absorber_bytes == 0) {
            meta.lane = lane_t.EXPRESS;
        } else {
            flow_t flow = {0, 0, 0, 0, 0, 0};
            traits_t traits = {meta.size_bytes - meta.link.overhead_bytes, 0, 0};
            choice_t choice = {0, 0, lane_t.ABSORBER, 0};
            slots_t slots;
            usage_t usage;
            bit<64> strain;
            FindFlow.apply(hdr, flow);
            FindTraits.apply(hdr, traits);
            MeterUse.apply(flow, meta, slots, usage, strain);

            queues_t queues = {(bytes_t)meta.absorber.held_bytes, bytes_in(meta.backlog)};
            if (strain > LEAST_STRAIN) {
                queues.absorber = queues.absorber
                                  + (queues.absorber * (bytes_t)(strain - LEAST_STRAIN) >> 4);
            }
            Triage.apply(meta.class, traits, meta.adaptive.levels, usage, queues, choice);

            if (choice.is_light == 1 &&
                !(choice.keeps_order == 1 && flow_waits(meta.absorber, slots))) {
                meta.lane = lane_t.EXPRESS;
            } else {
                meta.lane = choice.lane;
                meta.marks = choice.marks;
            }
            MeterLane.apply(meta, slots);
            if (meta.marks == 1) {
                Mark.apply(hdr);
            }
        }
    }
}

#endif
