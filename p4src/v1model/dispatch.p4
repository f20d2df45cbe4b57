// Carries out a packet's fate, and counts each packet once as it comes and once as it goes.
#ifndef BURETTE_DISPATCH_P4
#define BURETTE_DISPATCH_P4

#include "types.p4"

counter(LINKS * 32, CounterType.packets_and_bytes) events;

bit<32> counter_of(in metadata_t meta, in event_t event) {
    return (bit<32>)(meta.in_port ++ (bit<2>)meta.class ++ (bit<3>)event);
}

control Dispatch(in metadata_t meta, inout standard_metadata_t standard) {
    apply {
        if (!meta.held) {
            events.count(counter_of(meta, event_t.RECEIVED));
        }
        if (!meta.held || meta.fate != event_t.HELD) {
            events.count(counter_of(meta, meta.fate));
        }
        if (meta.fate == event_t.FORWARDED) {
            standard.egress_spec = meta.link.out_port;
        } else if (meta.fate == event_t.HELD) {
            standard.egress_spec = meta.in_front ? meta.link.front_port : meta.link.back_port;
        } else {
            mark_to_drop(standard);
        }
    }
}

control LeaveOrCircle(inout metadata_t meta, in standard_metadata_t standard) {
    apply {
        if (meta.fate == event_t.HELD) {
            meta.held = true;
            // A recirculated packet gets no new ingress timestamp.
            meta.now_us = standard.egress_global_timestamp;
            recirculate_preserving_field_list(ACROSS_LAPS);
        } else {
            // Time in the switch does no harm while the modem still has earlier packets to send.
            time_us_t spent_us = standard.egress_global_timestamp - meta.now_us;
            if (spent_us > meta.link.tolerance_us &&
                (microbits_t)(spent_us - meta.link.tolerance_us) * (microbits_t)meta.link.rate_bps
                    > meta.ahead) {
                events.count(counter_of(meta, event_t.LATE));
            }
        }
    }
}

#endif
