// Finds the coding header behind at most one VLAN tag, in a whole UDP datagram with no IPv6
// extension headers. Any other frame is left as it is, with `coding` invalid.
#ifndef BURETTE_PARSER_P4
#define BURETTE_PARSER_P4

#include "headers.p4"

parser FrameParser(packet_in packet, out headers_t hdr) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            ETHER_TYPE_VLAN: vlan;
            ETHER_TYPE_SERVICE_VLAN: vlan;
            ETHER_TYPE_IPV4: ipv4;
            ETHER_TYPE_IPV6: ipv6;
            default: accept;
        }
    }

    state vlan {
        packet.extract(hdr.vlan);
        transition select(hdr.vlan.ether_type) {
            ETHER_TYPE_IPV4: ipv4;
            ETHER_TYPE_IPV6: ipv6;
            default: accept;
        }
    }

    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.version, hdr.ipv4.header_words, hdr.ipv4.fragment,
                          hdr.ipv4.protocol) {
            (4, 5, 0, PROTOCOL_UDP): udp;
            (4, 6 .. 15, 0, PROTOCOL_UDP): ipv4_options;
            default: accept;
        }
    }

    state ipv4_options {
        packet.extract(hdr.ipv4_options, ((bit<32>)hdr.ipv4.header_words - 5) * 32);
        transition udp;
    }

    state ipv6 {
        packet.extract(hdr.ipv6);
        transition select(hdr.ipv6.version, hdr.ipv6.next_header) {
            (6, PROTOCOL_UDP): udp;
            default: accept;
        }
    }

    state udp {
        packet.extract(hdr.udp);
        transition select(hdr.udp.total_bytes) {
            // Under 16 bytes, what would pass for the coding header is Ethernet padding.
            0 &&& 0xfff0: accept;
            default: coding;
        }
    }

    state coding {
        packet.extract(hdr.coding);
        transition accept;
    }
}

#endif
