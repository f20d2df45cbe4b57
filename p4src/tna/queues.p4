// Keeps what the reports say of a link's queues. A lane is served only while those above it are
// empty, so a report also makes up for a lost one from them.
#ifndef BURETTE_QUEUES_P4
#define BURETTE_QUEUES_P4

#include "types.p4"

// A word for each link, which reports set and other packets read.
#define WORDS(name, reported)                                                  \
    Register<bit<32>, PortId_t>(PORTS, 0) name;                                \
    RegisterAction<bit<32>, PortId_t, bit<32>>(name) read_##name = {           \
        void apply(inout bit<32> word, out bit<32> result) { result = word; }  \
    };                                                                         \
    RegisterAction<bit<32>, PortId_t, bit<32>>(name) set_##name = {            \
        void apply(inout bit<32> word) { word = reported; }                    \
    }

#define CLEARING(name)                                                \
    RegisterAction<bit<32>, PortId_t, bit<32>>(name) clear_##name = { \
        void apply(inout bit<32> word) { word = 0; }                  \
    }

control FollowQueues(in report_h report, in PortId_t port, inout queues_t queues,
                     inout ticks_t served) {
    WORDS(express, report.queue_bytes);
    CLEARING(express);
    WORDS(absorber, report.queue_bytes);
    CLEARING(absorber);
    WORDS(arrival, report.arrival);

    apply {
        if (!report.isValid()) {
            queues.residual = read_express.execute(port);
            queues.absorber = read_absorber.execute(port);
            served = read_arrival.execute(port);
        } else if (report.lane[1:0] == lane_t.EXPRESS) {
            set_express.execute(port);
        } else {
            clear_express.execute(port);
            if (report.lane[1:0] == lane_t.ABSORBER) {
                set_absorber.execute(port);
                set_arrival.execute(port);
            } else {
                clear_absorber.execute(port);
            }
        }
    }
}

#endif
