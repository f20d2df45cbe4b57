// Gives a frame ECN's congestion mark.
#ifndef BURETTE_MARK_P4
#define BURETTE_MARK_P4

#include "headers.p4"

const bit<2> CONGESTED = 3;

control Mark(inout headers_t hdr) {
    action mark_ipv4(bit<16> change) {
        hdr.ipv4.ecn = CONGESTED;
        hdr.ipv4.checksum = hdr.ipv4.checksum + change;
    }

    // RFC 1624: the checksum falls by what the ECN field rises, and by one more if it wraps.
    table checksums {
        key = {
            hdr.ipv4.ecn: exact;
            hdr.ipv4.checksum: ternary;
        }
        actions = { mark_ipv4; }
        const entries = {
            (1, 0 &&& 0xfffe): mark_ipv4(16w0 - 3);
            (1, _): mark_ipv4(16w0 - 2);
            (2, 0): mark_ipv4(16w0 - 2);
            (2, _): mark_ipv4(16w0 - 1);
        }
    }

    apply {
        if (hdr.ipv4.isValid()) {
            checksums.apply();
        } else {
            hdr.ipv6.ecn = CONGESTED;
        }
    }
}

#endif
