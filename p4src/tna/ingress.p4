// Decides what enters which queue.
//
// The traffic manager drops a packet without telling the pipeline, and a source packet that was
// counted and then dropped would get no repair. So under the published rule the tail drop happens
// here, in a meter: a token bucket of link.queue bytes that fills at the link rate is empty just
// when that queue is full.
#ifndef BURETTE_INGRESS_P4
#define BURETTE_INGRESS_P4

#include "choose_lane.p4"
#include "generations.p4"
#include "queues.p4"

const bytes_t FULL_PACKET_BYTES = 1500;

control Ingress(inout packet_t hdr, inout ingress_t meta,
                in ingress_intrinsic_metadata_t arrival,
                in ingress_intrinsic_metadata_from_parser_t parsed,
                inout ingress_intrinsic_metadata_for_deparser_t deparser,
                inout ingress_intrinsic_metadata_for_tm_t queueing) {
    Meter<PortId_t>(PORTS, MeterType_t.BYTES) shock_absorber;
    Counter<bit<64>, bit<13>>(PORTS * 16, CounterType_t.PACKETS_AND_BYTES) arrivals;
    CountEntering() entering;
    FollowQueues() reported;
    ChooseLane() lanes;

    action titrate(PortId_t out_port, bit<16> coded_port, count_t margin) {
        queueing.ucast_egress_port = out_port;
        meta.has_link = 1;
        meta.coded_port = coded_port;
        meta.margin = margin;
    }

    action adapt(PortId_t out_port, bit<16> coded_port, count_t margin, bit<1> subscribers_send,
                 bytes_t express_bytes, bytes_t budget_bytes, bytes_t sparse_bytes,
                 bytes_t spill_bytes, bytes_t mark_bytes) {
        titrate(out_port, coded_port, margin);
        meta.adapts = 1;
        meta.subscribers_send = subscribers_send;
        meta.levels = {express_bytes, budget_bytes, sparse_bytes, spill_bytes, mark_bytes};
    }

    action drop() {
        deparser.drop_ctl = 1;
    }

    table links {
        key = { meta.in_port: exact @name("in_port"); }
        actions = { titrate; adapt; @defaultonly drop; }
        const default_action = drop;
        size = DIRECTIONS;
    }

    action measure() {
        hdr.bridge.setValid();
        hdr.bridge.arrival = parsed.global_tstamp[47:16];
        meta.enough = (count_t)hdr.frame.coding.size;
    }

    action add_margin() { meta.enough = meta.enough + meta.margin; }

    // Ingress does not know a frame's length. The hash unit widens the header's field, which an
    // ALU could do only by cutting triage's sums in halves.
    action size_ipv4() { @in_hash { meta.traits.bytes = (bytes_t)hdr.frame.ipv4.total_bytes; } }

    action size_ipv6() { @in_hash { meta.traits.bytes = (bytes_t)hdr.frame.ipv6.payload_bytes; } }

    // What follows a branch cannot start until the branch's last stage. So these are all short,
    // and the two rules share their stages.
    apply {
        measure();
        if (hdr.report.isValid()) {
            meta.traits.bytes = 0;
        } else if (hdr.frame.ipv4.isValid()) {
            size_ipv4();
        } else if (hdr.frame.ipv6.isValid()) {
            size_ipv6();
        } else {
            meta.traits.bytes = FULL_PACKET_BYTES;
        }
        reported.apply(hdr.report, meta.in_port, meta.queues, meta.served);
        FindFlow.apply(hdr.frame, meta.flow);
        FindTraits.apply(hdr.frame, meta.traits);
        links.apply();
        add_margin();
        Classify.apply(hdr.frame, meta.coded_port, hdr.bridge.class);

        if (IS_ARRIVAL && meta.adapts == 0 && hdr.bridge.class != class_t.REPAIR) {
            meta.colour = shock_absorber.execute(meta.in_port);
        }
        // Of the three colours, only red has this bit.
        if (IS_ARRIVAL && meta.colour[1:1] == 0) {
            entering.apply(meta.in_port, hdr.bridge.class, hdr.frame.coding, meta.enough,
                           meta.refused);
        }
        if (hdr.report.isValid() || meta.colour[1:1] == 1 || meta.refused == 1) {
            drop();
        }
        if (IS_ARRIVAL) {
            arrivals.count(meta.in_port ++ (bit<2>)hdr.bridge.class
                           ++ meta.colour[1:1] ++ meta.refused);
        }
        lanes.apply(hdr, meta, queueing.qid);
    }
}

#endif
