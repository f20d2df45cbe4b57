// Drops what became stale or surplus while it waited, as the shaper lets it go, and reports on the
// queues of an adaptive link.
#ifndef BURETTE_EGRESS_P4
#define BURETTE_EGRESS_P4

#include "../shared/mark.p4"
#include "generations.p4"

control Egress(inout packet_t hdr, inout egress_t meta,
               in egress_intrinsic_metadata_t departure,
               in egress_intrinsic_metadata_from_parser_t parsed,
               inout egress_intrinsic_metadata_for_deparser_t deparser,
               inout egress_intrinsic_metadata_for_output_port_t output) {
    Counter<bit<64>, bit<13>>(PORTS * 16, CounterType_t.PACKETS_AND_BYTES) departures;
    Counter<bit<64>, bit<12>>(PORTS * 8, CounterType_t.PACKETS_AND_BYTES) lanes;
    CountLeaving() leaving;

    action judge(count_t margin, ticks_t timeout_ticks) {
        meta.margin = margin;
        meta.timeout = timeout_ticks;
    }

    action judge_and_report(count_t margin, ticks_t timeout_ticks, bit<16> in_port,
                            MirrorId_t session) {
        judge(margin, timeout_ticks);
        meta.in_port = in_port;
        meta.session = session;
        deparser.mirror_type = REPORT;
    }

    table links {
        key = { departure.egress_port: exact @name("out_port"); }
        actions = { judge; judge_and_report; }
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

    action describe() {
        meta.lane[1:0] = (bit<2>)hdr.bridge.lane;
        @in_hash { meta.queue_bytes = (bytes_t)departure.deq_qdepth; }
    }

    // A queue's depth comes in cells of 64 + 16 bytes.
    action scale_cells() {
        meta.more_bytes = meta.queue_bytes << 4;
        meta.queue_bytes = meta.queue_bytes << 6;
    }

    action add_cells() { meta.queue_bytes = meta.queue_bytes + meta.more_bytes; }

    apply {
        // A report has no bridge, and only passes through.
        if (hdr.bridge.isValid()) {
            links.apply();
            measure();
            allow();
            if (hdr.bridge.lane == lane_t.REDUNDANCY && meta.time_left[31:31] == 1) {
                meta.stale = 1;
            } else {
                leaving.apply(departure.egress_port, hdr.bridge.class, hdr.frame.coding,
                              meta.enough, meta.surplus);
            }
            if (meta.stale == 1 || meta.surplus == 1) {
                deparser.drop_ctl = 1;
            }
            if (hdr.bridge.marks == 1) {
                Mark.apply(hdr.frame);
            }
            departures.count(departure.egress_port ++ (bit<2>)hdr.bridge.class
                             ++ meta.stale ++ meta.surplus, sizeInBytes(hdr.bridge));
            lanes.count(departure.egress_port ++ (bit<2>)hdr.bridge.lane ++ hdr.bridge.marks,
                        sizeInBytes(hdr.bridge));

            describe();
            scale_cells();
            add_cells();
            if (hdr.bridge.lane == lane_t.EXPRESS) {
                meta.express_bytes = (bytes_t)departure.pkt_length;
            }
        }
    }
}

#endif
