// Drops the repair that became stale or surplus while it waited, as the shaper lets it go.
#ifndef BURETTE_EGRESS_P4
#define BURETTE_EGRESS_P4

#include "generations.p4"

control Egress(inout packet_t hdr, inout egress_t meta,
               in egress_intrinsic_metadata_t departure,
               in egress_intrinsic_metadata_from_parser_t parsed,
               inout egress_intrinsic_metadata_for_deparser_t deparser,
               inout egress_intrinsic_metadata_for_output_port_t output) {
    Counter<bit<64>, bit<13>>(PORTS * 16, CounterType_t.PACKETS_AND_BYTES) departures;
    CountLeaving() leaving;

    action judge(count_t margin, ticks_t timeout_ticks) {
        meta.margin = margin;
        meta.timeout = timeout_ticks;
    }

    table links {
        key = { departure.egress_port: exact @name("out_port"); }
        actions = { judge; }
        // Repair still queued for a link that was removed is stale.
        const default_action = judge(0, 0);
        size = DIRECTIONS;
    }

    // Two actions, since a stage does one operation on a field.
    action measure() {
        meta.enough = (count_t)hdr.frame.coding.size;
        meta.age = parsed.global_tstamp[47:16] - hdr.bridge.arrival;
    }

    action allow() {
        meta.enough = meta.enough + meta.margin;
        meta.time_left = meta.timeout - meta.age;
    }

    apply {
        links.apply();
        measure();
        allow();
        if (hdr.bridge.class == class_t.REPAIR && meta.time_left[31:31] == 1) {
            meta.stale = 1;
        } else {
            leaving.apply(departure.egress_port, hdr.bridge.class, hdr.frame.coding, meta.enough,
                          meta.surplus);
        }
        if (meta.stale == 1 || meta.surplus == 1) {
            deparser.drop_ctl = 1;
        }
        departures.count(departure.egress_port ++ (bit<2>)hdr.bridge.class
                         ++ meta.stale ++ meta.surplus, sizeInBytes(hdr.bridge));
    }
}

#endif
