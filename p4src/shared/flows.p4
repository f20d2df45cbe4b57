// Finds whose a frame is, from its innermost IP header, and what it asks for, from its outermost.
#ifndef BURETTE_FLOWS_P4
#define BURETTE_FLOWS_P4

#include "headers.p4"

typedef bit<32> bytes_t;

const bit<6> EXPEDITED = 46;

// Tofino has room for half of an IPv6 address. Frames that are not IP are one flow.
struct flow_t {
    bit<32> source;  // an IPv4 address, or the end of a /64
    bit<32> source_host;
    bit<32> destination;
    bit<32> destination_host;
    bit<16> source_port;
    bit<16> destination_port;
}

struct traits_t {
    bytes_t bytes;  // each architecture finds these in its own way
    bit<1>  is_expedited;
    bit<1>  is_markable;
}

// Both controls expect their result to start as zero.
control FindFlow(in headers_t hdr, inout flow_t flow) {
    action take_ipv4(in ipv4_h ip) {
        flow.source = ip.source;
        flow.destination = ip.destination;
    }

    action take_ipv6(in ipv6_h ip) {
        flow.source = ip.source_subnet;
        flow.source_host = ip.source_host;
        flow.destination = ip.destination_subnet;
        flow.destination_host = ip.destination_host;
    }

    apply {
        if (hdr.inner_ipv4.isValid()) {
            take_ipv4(hdr.inner_ipv4);
        } else if (hdr.inner_ipv6.isValid()) {
            take_ipv6(hdr.inner_ipv6);
        } else if (hdr.ipv4.isValid()) {
            take_ipv4(hdr.ipv4);
        } else if (hdr.ipv6.isValid()) {
            take_ipv6(hdr.ipv6);
        }
        if (hdr.inner_ports.isValid()) {
            flow.source_port = hdr.inner_ports.source;
            flow.destination_port = hdr.inner_ports.destination;
        } else if (hdr.ports.isValid() && !hdr.inner_ipv4.isValid() && !hdr.inner_ipv6.isValid()) {
            flow.source_port = hdr.ports.source;
            flow.destination_port = hdr.ports.destination;
        }
    }
}

control FindTraits(in headers_t hdr, inout traits_t traits) {
    apply {
        if (hdr.ipv4.isValid() && hdr.ipv4.dscp == EXPEDITED ||
            hdr.ipv6.isValid() && hdr.ipv6.dscp == EXPEDITED) {
            traits.is_expedited = 1;
        }
        // What follows MPLS is only guessed to be IP, so it must not be changed.
        if (!hdr.mpls.isValid() &&
            (hdr.ipv4.isValid() && hdr.ipv4.ecn != 0 || hdr.ipv6.isValid() && hdr.ipv6.ecn != 0)) {
            traits.is_markable = 1;
        }
    }
}

#endif
