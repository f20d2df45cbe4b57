// The titrator for Tofino 1. Repair waits in a queue of its own, behind all other traffic, under a
// port shaper at the link rate. Nothing recirculates.
#include <core.p4>
#include <tna.p4>

#include "../shared/parser.p4"
#include "egress.p4"
#include "ingress.p4"

parser IngressParse(packet_in packet, out packet_t hdr, out ingress_t meta,
                    out ingress_intrinsic_metadata_t arrival) {
    state start {
        meta = {0, 0, 0, 0, 0};
        packet.extract(arrival);
        packet.advance(PORT_METADATA_SIZE);
        FrameParser.apply(packet, hdr.frame);
        transition accept;
    }
}

control IngressDeparse(packet_out packet, inout packet_t hdr, in ingress_t meta,
                       in ingress_intrinsic_metadata_for_deparser_t deparser) {
    apply {
        packet.emit(hdr);
    }
}

parser EgressParse(packet_in packet, out packet_t hdr, out egress_t meta,
                   out egress_intrinsic_metadata_t departure) {
    state start {
        meta = {0, 0, 0, 0, 0, 0, 0};
        packet.extract(departure);
        packet.extract(hdr.bridge);
        FrameParser.apply(packet, hdr.frame);
        transition accept;
    }
}

control EgressDeparse(packet_out packet, inout packet_t hdr, in egress_t meta,
                      in egress_intrinsic_metadata_for_deparser_t deparser) {
    apply {
        packet.emit(hdr.frame);
    }
}

Pipeline(IngressParse(), Ingress(), IngressDeparse(), EgressParse(), Egress(), EgressDeparse()) pipe;
Switch(pipe) main;
