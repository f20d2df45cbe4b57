// Carries out a packet's fate, and counts each packet once as it comes and once as it goes.
#ifndef BURETTE_DISPATCH_P4
#define BURETTE_DISPATCH_P4

#include "types.p4"

counter(LINKS * 32, CounterType.packets_and_bytes) events;

// A link has a row for each class, and a fourth for its lanes.
#define COUNT(event) events.count((bit<32>)(meta.in_port ++ (bit<2>)meta.class ++ (bit<3>)event))
#define COUNT_LANE(event) events.count((bit<32>)(meta.in_port ++ 2w3 ++ (bit<3>)lane_event_t.event))

control Dispatch(in metadata_t meta, inout standard_metadata_t standard) {
    apply {
        bool is_spill = meta.lane == lane_t.REDUNDANCY && meta.class != class_t.REPAIR;
        bool is_kept = meta.fate == event_t.FORWARDED || meta.fate == event_t.HELD;
        if (!meta.held) {
            COUNT(event_t.RECEIVED);
            if (is_kept && meta.adaptive.absorber_bytes != 0) {
                if (meta.lane == lane_t.EXPRESS) {
                    COUNT_LANE(EXPRESSED);
                } else if (is_spill) {
                    COUNT_LANE(SPILLED);
                } else if (meta.marks == 1) {
                    COUNT_LANE(MARKED);
                }
            }
        }
        if (!meta.held || meta.fate != event_t.HELD) {
            COUNT(meta.fate);
            if (is_spill && (meta.held || meta.fate == event_t.FORWARDED)) {
                COUNT_LANE(SPILL_LEFT);
            }
        }

        if (meta.fate == event_t.FORWARDED) {
            standard.egress_spec = meta.link.out_port;
        } else if (meta.fate != event_t.HELD) {
            mark_to_drop(standard);
        } else if (meta.doublings == 0) {
            standard.egress_spec = meta.hold_port;
        } else {
            // The client makes these groups, each of 2^doublings copies to that port.
            standard.mcast_grp = (bit<16>)(meta.hold_port ++ meta.doublings);
        }
    }
}

control LeaveOrCircle(inout metadata_t meta, inout standard_metadata_t standard) {
    apply {
        if (standard.egress_rid > 1) {
            mark_to_drop(standard);  // it has only taken up a slot
        } else if (meta.fate == event_t.HELD) {
            meta.held = true;
            // A recirculated packet gets no new ingress timestamp.
            meta.now_us = standard.egress_global_timestamp;
            if (meta.lane == lane_t.REDUNDANCY) {
                meta.due_us = meta.now_us;
            }
            recirculate_preserving_field_list(ACROSS_LAPS);
        } else {
            // Time in the switch does no harm while the modem still has earlier packets to send.
            time_us_t spent_us = standard.egress_global_timestamp |-| meta.due_us;
            if (spent_us > meta.link.tolerance_us &&
                (microbits_t)(spent_us - meta.link.tolerance_us) * (microbits_t)meta.link.rate_bps
                    > meta.backlog) {
                COUNT(event_t.LATE);
            }
        }
    }
}

#endif
