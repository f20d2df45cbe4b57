// The headers that a titrator reads, on any architecture. coding_h: docs/reference/wire-format.md.
#ifndef BURETTE_HEADERS_P4
#define BURETTE_HEADERS_P4

const bit<16> ETHER_TYPE_IPV4 = 0x0800;
const bit<16> ETHER_TYPE_VLAN = 0x8100;
const bit<16> ETHER_TYPE_IPV6 = 0x86dd;
const bit<16> ETHER_TYPE_MPLS = 0x8847;
const bit<16> ETHER_TYPE_PPPOE = 0x8864;
const bit<16> ETHER_TYPE_SERVICE_VLAN = 0x88a8;

const bit<8> PROTOCOL_IPV4 = 4;
const bit<8> PROTOCOL_TCP = 6;
const bit<8> PROTOCOL_UDP = 17;
const bit<8> PROTOCOL_IPV6 = 41;
const bit<8> PROTOCOL_GRE = 47;
const bit<8> PROTOCOL_ESP = 50;

const bit<4> CODING_VERSION = 1;
const bit<4> TYPE_SOURCE = 0;
const bit<4> TYPE_REPAIR = 1;

header ethernet_h {
    bit<48> destination;
    bit<48> source;
    bit<16> ether_type;
}

header vlan_h {
    bit<16> tag_control;
    bit<16> ether_type;
}

header pppoe_h {
    bit<48> session;
    bit<16> protocol;
}

header mpls_h {
    bit<23> label;
    bit<1>  is_bottom;
    bit<8>  time_to_live;
}

header ipv4_h {
    bit<4>  version;
    bit<4>  header_words;
    bit<6>  dscp;
    bit<2>  ecn;
    bit<16> total_bytes;
    bit<16> identification;
    bit<2>  flags;
    bit<14> fragment;  // "more fragments" and the offset: zero in a whole datagram
    bit<8>  time_to_live;
    bit<8>  protocol;
    bit<16> checksum;
    bit<32> source;
    bit<32> destination;
}

header ipv4_options_h {
    varbit<320> words;
}

header ipv6_h {
    bit<4>   version;
    bit<6>   dscp;
    bit<2>   ecn;
    bit<20>  flow_label;
    bit<16>  payload_bytes;
    bit<8>   next_header;
    bit<8>   hop_limit;
    // Of each address, the second word ends its /64, and the last one its host.
    bit<32>  source_prefix;
    bit<32>  source_subnet;
    bit<32>  source_middle;
    bit<32>  source_host;
    bit<32>  destination_prefix;
    bit<32>  destination_subnet;
    bit<32>  destination_middle;
    bit<32>  destination_host;
}

// The start of TCP or UDP, or ESP's SPI.
header ports_h {
    bit<16> source;
    bit<16> destination;
}

header udp_rest_h {
    bit<16> total_bytes;
    bit<16> checksum;
}

header coding_h {
    bit<4>  version;
    bit<4>  packet_type;
    bit<8>  size;  // of the generation; a source packet has its index here
    bit<16> key;   // a source packet has its sequence number here
    bit<32> tag;   // run and generation, in one field so that a register compares them at once
}

header gre_h {
    bit<16> flags;
    bit<16> ether_type;
}

header word_h {
    bit<32> bits;
}

struct headers_t {
    ethernet_h     ethernet;
    vlan_h         vlan;
    vlan_h         second_vlan;
    pppoe_h        pppoe;
    mpls_h         mpls;
    mpls_h         second_mpls;
    mpls_h         third_mpls;
    ipv4_h         ipv4;
    ipv4_options_h ipv4_options;
    ipv6_h         ipv6;
    gre_h          gre;
    ports_h        ports;
    udp_rest_h     udp;
    coding_h       coding;  // or the header of VXLAN or GTP-U, which is as long

    // A tunnel's optional words, counted back from its packet, and that packet.
    word_h     third_word;
    word_h     second_word;
    word_h     first_word;
    ethernet_h inner_ethernet;
    ipv4_h     inner_ipv4;
    ipv6_h     inner_ipv6;
    ports_h    inner_ports;
}

#endif
