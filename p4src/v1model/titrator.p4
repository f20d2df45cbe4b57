// The titrator for BMv2. It keeps a picture of the modem's queue, and sends a packet on while that
// has room for the packet's lane. What must wait circles through rate-limited ports.
#include <core.p4>
#include <v1model.p4>

#include "../shared/parser.p4"
#include "choose_lane.p4"
#include "dispatch.p4"
#include "find_link.p4"
#include "generations.p4"
#include "link_queue.p4"
#include "redundancy_buffer.p4"
#include "repair_gate.p4"
#include "shock_absorber.p4"

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta,
             inout standard_metadata_t standard) {
    FrameParser(true) frame;

    state start {
        frame.apply(packet, hdr);
        transition accept;
    }
}

// BMv2 starts every pass with metadata of zero, apart from what is kept across laps.
control Titrate(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    apply {
        FindLink.apply(meta, standard);
        DrainModem.apply(meta);
        MeasureAbsorber.apply(meta);
        if (!meta.held) {
            Classify.apply(hdr, meta.link.coded_port, meta.class);
            ChooseLane.apply(hdr, meta);
        }
        LookUpGeneration.apply(hdr.coding, meta);

        if (meta.lane == lane_t.REDUNDANCY) {
            MeasureRedundancy.apply(meta);
            RepairGate.apply(hdr.coding, meta);
        } else if (meta.lane == lane_t.ABSORBER) {
            AwaitTurn.apply(meta);
        } else {
            meta.limit_bytes = meta.link.queue_bytes;
            meta.fate = event_t.DROPPED_OVERFLOW;
        }
        AdmitIfRoom.apply(meta);
        if (meta.lane == lane_t.REDUNDANCY) {
            RecordRedundancy.apply(meta);
        } else if (meta.lane == lane_t.ABSORBER) {
            RecordAbsorber.apply(meta);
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
