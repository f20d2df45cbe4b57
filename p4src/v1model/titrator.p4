// The titrator for BMv2. Source and other traffic go straight on while the modem's queue has room.
// Needed repair circles through rate-limited ports until that queue has all but drained.
#include <core.p4>
#include <v1model.p4>

#include "../shared/parser.p4"
#include "dispatch.p4"
#include "find_link.p4"
#include "generations.p4"
#include "link_queue.p4"
#include "redundancy_buffer.p4"
#include "repair_gate.p4"

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta,
             inout standard_metadata_t standard) {
    state start {
        FrameParser.apply(packet, hdr);
        transition accept;
    }
}

// BMv2 starts every pass with metadata of zero, apart from what is kept across laps.
control Titrate(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    apply {
        FindLink.apply(meta, standard);
        if (meta.held) {
            meta.class = class_t.REPAIR;
        } else {
            Classify.apply(hdr, meta.link.coded_port, meta.class);
        }
        LookUpGeneration.apply(hdr.coding, meta);
        if (meta.class == class_t.REPAIR) {
            MeasureRedundancy.apply(meta);
            RepairGate.apply(hdr.coding, meta);
        } else {
            meta.fate = event_t.DROPPED_OVERFLOW;  // unless there is room
        }
        AdmitIfRoom.apply(meta);
        if (meta.class == class_t.REPAIR) {
            RecordRedundancy.apply(meta);
        }
        CountInGeneration.apply(hdr.coding, meta);
        Dispatch.apply(meta, standard);
    }
}

control Release(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    apply {
        LeaveOrCircle.apply(meta, standard);
    }
}

control NoChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

@pkginfo(name="burette")
V1Switch(Parse(), NoChecksum(), Titrate(), Release(), NoChecksum(), Deparse()) main;
