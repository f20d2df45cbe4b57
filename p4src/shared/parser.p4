// Reads a frame as far as the coding header, or the ports of the packet inside one tunnel.
// It passes two VLAN tags, PPPoE or three MPLS labels, but no IPv6 extension header.
#ifndef BURETTE_PARSER_P4
#define BURETTE_PARSER_P4

#include "headers.p4"

const bit<16> PPP_IPV4 = 0x21;
const bit<16> PPP_IPV6 = 0x57;
const bit<16> GTP_PORT = 2152;
const bit<16> VXLAN_PORT = 4789;

// Tofino's egress cannot read so deep, and has no need to enter tunnels.
parser FrameParser(packet_in packet, out headers_t hdr)(bool enters_tunnels) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            ETHER_TYPE_IPV4: ipv4;
            ETHER_TYPE_IPV6: ipv6;
            ETHER_TYPE_VLAN: vlan;
            ETHER_TYPE_SERVICE_VLAN: vlan;
            ETHER_TYPE_PPPOE: pppoe;
            ETHER_TYPE_MPLS: mpls;
            default: accept;
        }
    }

    state vlan {
        packet.extract(hdr.vlan);
        transition select(hdr.vlan.ether_type) {
            ETHER_TYPE_IPV4: ipv4;
            ETHER_TYPE_IPV6: ipv6;
            ETHER_TYPE_VLAN: second_vlan;
            ETHER_TYPE_SERVICE_VLAN: second_vlan;
            ETHER_TYPE_PPPOE: pppoe;
            ETHER_TYPE_MPLS: mpls;
            default: accept;
        }
    }

    state second_vlan {
        packet.extract(hdr.second_vlan);
        transition select(hdr.second_vlan.ether_type) {
            ETHER_TYPE_IPV4: ipv4;
            ETHER_TYPE_IPV6: ipv6;
            ETHER_TYPE_PPPOE: pppoe;
            ETHER_TYPE_MPLS: mpls;
            default: accept;
        }
    }

    state pppoe {
        packet.extract(hdr.pppoe);
        transition select(hdr.pppoe.protocol) {
            PPP_IPV4: ipv4;
            PPP_IPV6: ipv6;
            default: accept;
        }
    }

    state mpls {
        packet.extract(hdr.mpls);
        transition select(hdr.mpls.is_bottom) { 1: past_mpls; default: second_mpls; }
    }

    state second_mpls {
        packet.extract(hdr.second_mpls);
        transition select(hdr.second_mpls.is_bottom) { 1: past_mpls; default: third_mpls; }
    }

    state third_mpls {
        packet.extract(hdr.third_mpls);
        transition select(hdr.third_mpls.is_bottom) { 1: past_mpls; default: accept; }
    }

    state past_mpls {
        transition select(packet.lookahead<bit<4>>()) { 4: ipv4; 6: ipv6; default: accept; }
    }

    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.version, hdr.ipv4.header_words, hdr.ipv4.fragment) {
            (4, 5, 0): past_ipv4;
            (4, 6 .. 15, 0): ipv4_options;
            default: accept;
        }
    }

    state ipv4_options {
        packet.extract(hdr.ipv4_options, ((bit<32>)hdr.ipv4.header_words - 5) * 32);
        transition past_ipv4;
    }

    state past_ipv4 {
        transition select(hdr.ipv4.protocol) {
            PROTOCOL_TCP: ports;
            PROTOCOL_UDP: udp;
            PROTOCOL_ESP: ports;
            PROTOCOL_GRE: tunnel_of_gre;
            PROTOCOL_IPV4: tunnel_of_ip;
            PROTOCOL_IPV6: tunnel_of_ip;
            default: accept;
        }
    }

    state ipv6 {
        packet.extract(hdr.ipv6);
        transition select(hdr.ipv6.version, hdr.ipv6.next_header) {
            (6, PROTOCOL_TCP): ports;
            (6, PROTOCOL_UDP): udp;
            (6, PROTOCOL_ESP): ports;
            (6, PROTOCOL_GRE): tunnel_of_gre;
            (6, PROTOCOL_IPV4): tunnel_of_ip;
            (6, PROTOCOL_IPV6): tunnel_of_ip;
            default: accept;
        }
    }

    state ports {
        packet.extract(hdr.ports);
        transition accept;
    }

    state udp {
        packet.extract(hdr.ports);
        packet.extract(hdr.udp);
        transition select(hdr.udp.total_bytes) {
            // Under 16 bytes, what would pass for the coding header is Ethernet padding.
            0 &&& 0xfff0: accept;
            default: coding;
        }
    }

    state coding {
        packet.extract(hdr.coding);
        transition select(enters_tunnels) { true: udp_tunnel; false: accept; }
    }

    state tunnel_of_gre {
        transition select(enters_tunnels) { true: gre; false: accept; }
    }

    state tunnel_of_ip {
        transition select(enters_tunnels) { true: inner_ip; false: accept; }
    }

    state udp_tunnel {
        // To GTP-U these fields are its version, its flags and its type of message.
        transition select(hdr.ports.destination, hdr.coding.version, hdr.coding.packet_type,
                          hdr.coding.size) {
            (VXLAN_PORT, 0, _, _): inner_ethernet;
            (GTP_PORT, 3, 4 &&& 4, 0xff): two_words;
            (GTP_PORT, 3, 0 &&& 3, 0xff): inner_ip;
            (GTP_PORT, 3, _, 0xff): one_word;
            default: accept;
        }
    }

    state gre {
        packet.extract(hdr.gre);
        transition select(hdr.gre.ether_type) {
            ETHER_TYPE_IPV4: gre_options;
            ETHER_TYPE_IPV6: gre_options;
            default: accept;
        }
    }

    // A word each for checksum, key and sequence number.
    state gre_options {
        transition select(hdr.gre.flags) {
            0x0000 &&& 0xf007: inner_ip;
            0x1000 &&& 0xf007: one_word;
            0x2000 &&& 0xf007: one_word;
            0x8000 &&& 0xf007: one_word;
            0xb000 &&& 0xf007: three_words;
            0x0000 &&& 0x4007: two_words;
            default: accept;
        }
    }

    state three_words {
        packet.extract(hdr.third_word);
        transition two_words;
    }

    state two_words {
        packet.extract(hdr.second_word);
        transition one_word;
    }

    state one_word {
        packet.extract(hdr.first_word);
        transition inner_ip;
    }

    state inner_ip {
        transition select(packet.lookahead<bit<4>>()) {
            4: inner_ipv4;
            6: inner_ipv6;
            default: accept;
        }
    }

    state inner_ethernet {
        packet.extract(hdr.inner_ethernet);
        transition select(hdr.inner_ethernet.ether_type) {
            ETHER_TYPE_IPV4: inner_ipv4;
            ETHER_TYPE_IPV6: inner_ipv6;
            default: accept;
        }
    }

    state inner_ipv4 {
        packet.extract(hdr.inner_ipv4);
        transition select(hdr.inner_ipv4.header_words, hdr.inner_ipv4.fragment,
                          hdr.inner_ipv4.protocol) {
            (5, 0, PROTOCOL_TCP): inner_ports;
            (5, 0, PROTOCOL_UDP): inner_ports;
            (5, 0, PROTOCOL_ESP): inner_ports;
            default: accept;
        }
    }

    state inner_ipv6 {
        packet.extract(hdr.inner_ipv6);
        transition select(hdr.inner_ipv6.next_header) {
            PROTOCOL_TCP: inner_ports;
            PROTOCOL_UDP: inner_ports;
            PROTOCOL_ESP: inner_ports;
            default: accept;
        }
    }

    state inner_ports {
        packet.extract(hdr.inner_ports);
        transition accept;
    }
}

#endif
