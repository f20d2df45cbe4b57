// Counts what each flow, subscriber and link has used lately, in low-pass filters: each adds its
// input to a sum that fades. All of a pipe's links share the tables.
//
// A packet meets a filter once, before its lane is chosen. So it only reads what the express lane
// has carried, and its report adds to that.
#ifndef BURETTE_FLOW_METER_P4
#define BURETTE_FLOW_METER_P4

#include "types.p4"

// controlplane/burette/devices/tofino/settings.py sets up this many filters.
typedef bit<14> flow_index_t;
typedef bit<13> subscriber_index_t;
const bit<32> FLOW_SLOTS = 1 << 14;
const bit<32> SUBSCRIBER_SLOTS = 1 << 13;

struct top_t {
    bytes_t use;
    ticks_t period;
}

#define READ(filters, use, added, index) \
    if (meta.adapts == 1) { use = filters.execute(added, index); }

control MeterUse(in packet_t hdr, inout ingress_t meta) {
    Lpf<bytes_t, flow_index_t>(FLOW_SLOTS) flows;
    Lpf<bytes_t, flow_index_t>(FLOW_SLOTS) twins;
    Lpf<bytes_t, subscriber_index_t>(SUBSCRIBER_SLOTS) subscribers;
    Lpf<bytes_t, subscriber_index_t>(SUBSCRIBER_SLOTS) subscribers_express;
    Lpf<bytes_t, PortId_t>(PORTS) links;
    Lpf<bytes_t, PortId_t>(PORTS) links_express;

    // Two different CRCs, or flows that met in one table would meet in both.
    Hash<flow_index_t>(HashAlgorithm_t.CRC32) flow_hash;
    Hash<flow_index_t>(HashAlgorithm_t.CRC16) twin_hash;
    Hash<subscriber_index_t>(HashAlgorithm_t.CRC32) source_hash;
    Hash<subscriber_index_t>(HashAlgorithm_t.CRC32) destination_hash;

    subscriber_index_t subscriber;

    // The most that one of a subscriber's flows has used in this period of 67 ms.
    Register<top_t, subscriber_index_t>(SUBSCRIBER_SLOTS, {0, 0}) tops;
    RegisterAction<top_t, subscriber_index_t, bytes_t>(tops) raise_top = {
        void apply(inout top_t top, out bytes_t use) {
            if (top.period != meta.period || meta.usage.flow > top.use) {
                top.use = meta.usage.flow;
            }
            top.period = meta.period;
            use = top.use;
        }
    };

    action start_period() { meta.period = hdr.bridge.arrival >> 10; }

    // Triage has no field to spare, so the twin's use waits in that of the top flow.
    action take_lesser() { meta.usage.flow = min(meta.usage.flow, meta.usage.top_flow); }

    apply {
        if (meta.subscribers_send == 1) {
            subscriber = source_hash.get({meta.in_port, meta.flow.source});
        } else {
            subscriber = destination_hash.get({meta.in_port, meta.flow.destination});
        }
        start_period();
        READ(flows, meta.usage.flow, meta.traits.bytes, flow_hash.get(FLOW_KEY(meta)))
        READ(twins, meta.usage.top_flow, meta.traits.bytes, twin_hash.get(FLOW_KEY(meta)))
        READ(links, meta.usage.link, meta.traits.bytes, meta.in_port)
        READ(links_express, meta.usage.link_express, meta.express_bytes, meta.in_port)
        READ(subscribers, meta.usage.subscriber, meta.traits.bytes, subscriber)
        READ(subscribers_express, meta.usage.subscriber_express, meta.express_bytes, subscriber)
        take_lesser();
        if (meta.adapts == 1) {
            meta.usage.top_flow = raise_top.execute(subscriber);
        }
    }
}

#endif
