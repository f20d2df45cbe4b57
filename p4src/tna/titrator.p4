// The titrator for Tofino 1. Each lane is a queue of the port, in strict priority under a port
// shaper at the link rate.
#include <core.p4>
#include <tna.p4>

#include "../shared/parser.p4"
#include "egress.p4"
#include "ingress.p4"

parser IngressParse(packet_in packet, out packet_t hdr, out ingress_t meta,
                    out ingress_intrinsic_metadata_t arrival) {
    FrameParser(true) headers;

    state start {
        meta = {...};
        packet.extract(arrival);
        packet.advance(PORT_METADATA_SIZE);
        transition select(arrival.ingress_port) { RECIRCULATION: report; default: front_port; }
    }

    state report {
        packet.extract(hdr.report);
        meta.in_port = hdr.report.in_port[8:0];
        meta.express_bytes = hdr.report.express_bytes;
        transition frame;
    }

    state front_port {
        meta.in_port = arrival.ingress_port;
        transition frame;
    }

    state frame {
        headers.apply(packet, hdr.frame);
        transition accept;
    }
}

control IngressDeparse(packet_out packet, inout packet_t hdr, in ingress_t meta,
                       in ingress_intrinsic_metadata_for_deparser_t deparser) {
    apply {
        packet.emit(hdr.bridge);
        packet.emit(hdr.frame);
    }
}

parser EgressParse(packet_in packet, out packet_t hdr, out egress_t meta,
                   out egress_intrinsic_metadata_t departure) {
    FrameParser(false) headers;

    state start {
        meta = {...};
        packet.extract(departure);
        transition select(departure.egress_port) { RECIRCULATION: accept; default: frame; }
    }

    state frame {
        packet.extract(hdr.bridge);
        headers.apply(packet, hdr.frame);
        transition accept;
    }
}

control EgressDeparse(packet_out packet, inout packet_t hdr, in egress_t meta,
                      in egress_intrinsic_metadata_for_deparser_t deparser) {
    Mirror() mirror;

    apply {
        if (deparser.mirror_type == REPORT) {
            mirror.emit<report_h>(meta.session, {meta.lane, meta.in_port, meta.queue_bytes,
                                                 meta.express_bytes, hdr.bridge.arrival});
        }
        packet.emit(hdr.frame);
    }
}

Pipeline(IngressParse(), Ingress(), IngressDeparse(), EgressParse(), Egress(), EgressDeparse()) pipe;
Switch(pipe) main;
