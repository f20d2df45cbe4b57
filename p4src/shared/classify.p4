// Tells source, repair and other traffic apart.
#ifndef BURETTE_CLASSIFY_P4
#define BURETTE_CLASSIFY_P4

#include "headers.p4"

enum bit<2> class_t { SOURCE = 0, REPAIR = 1, OTHER = 2 }

control Classify(in headers_t hdr, in bit<16> coded_port, out class_t class) {
    apply {
        class = class_t.OTHER;
        if (hdr.coding.isValid() && hdr.coding.version == CODING_VERSION &&
            !hdr.second_vlan.isValid() && !hdr.pppoe.isValid() && !hdr.mpls.isValid()) {
            if (hdr.ports.source == coded_port || hdr.ports.destination == coded_port) {
                if (hdr.coding.packet_type == TYPE_SOURCE) {
                    class = class_t.SOURCE;
                } else if (hdr.coding.packet_type == TYPE_REPAIR && hdr.coding.size != 0) {
                    class = class_t.REPAIR;
                }
            }
        }
    }
}

#endif
