// Adaptive mode's rule: the more a sender has used lately, the shorter a queue its packet may join.
// docs/internals/rtl.md has the formulas. The architecture supplies min().
//
// It is written for Tofino, where a stage does one operation on a field, cannot compare two fields,
// and has room for 16 that work together. So each level is worn down in place, a step at a time,
// and a test asks whether any of it is left.
#ifndef BURETTE_TRIAGE_P4
#define BURETTE_TRIAGE_P4

#include "classify.p4"
#include "flows.p4"

// On Tofino these are the ids of a port's queues.
enum bit<2> lane_t { ABSORBER = 0, REDUNDANCY = 1, EXPRESS = 2 }

struct levels_t {
    bytes_t express;  // of the residual queue
    bytes_t budget;   // of the express lane's use
    bytes_t sparse;   // of a flow that weighs nothing
    bytes_t spill;    // of the load
    bytes_t mark;
}

struct usage_t {
    bytes_t flow;
    bytes_t top_flow;  // its subscriber's busiest, and no less than `flow`
    bytes_t subscriber;
    bytes_t subscriber_express;
    bytes_t link;
    bytes_t link_express;
}

struct queues_t {
    bytes_t absorber;  // with strain
    bytes_t residual;
}

struct choice_t {
    bit<1> is_light;     // it takes the express lane,
    bit<1> keeps_order;  // but with this only if its flow has nothing in the shock absorber
    lane_t lane;         // otherwise
    bit<1> marks;
}

// Uses up `left`, `usage` and `queues`. `choice` must start as zero.
control Triage(in class_t class, in traits_t traits, inout levels_t left, inout usage_t usage,
               inout queues_t queues, inout choice_t choice) {
    bytes_t weight;

    action meet_the_queue() {
        weight = traits.bytes << 2;
        left.express = left.express |-| queues.residual;
        left.budget = left.budget |-| usage.link_express;
        queues.absorber = queues.absorber + queues.residual;
    }

    action meet_the_sender() {
        weight = weight + usage.flow;
        left.budget = left.budget |-| usage.subscriber_express;
        left.spill = left.spill |-| usage.flow;
        left.mark = left.mark |-| usage.flow;
        queues.absorber = queues.absorber + usage.link_express;  // which slows it
        usage.link = usage.link |-| usage.subscriber;            // its rivals
    }

    action find_siblings() {
        weight = weight |-| left.sparse;
        left.spill = left.spill |-| queues.absorber;
        left.mark = left.mark |-| queues.absorber;
        usage.subscriber = usage.subscriber |-| usage.top_flow;
        usage.link = usage.link << 2;
    }

    // A subscriber's other flows count against it for as far as it has rivals.
    action weigh() {
        left.express = left.express |-| weight;
        weight = weight << 4;
        usage.subscriber = min(usage.subscriber, usage.link);
    }

    action charge_weight() { left.budget = left.budget |-| weight; }

    action join_levels() { left.express = min(left.express, left.budget); }

    action count_siblings() {
        left.spill = left.spill |-| usage.subscriber;
        left.mark = left.mark |-| usage.subscriber;
        usage.subscriber = usage.subscriber >> 2;
    }

    apply {
        bit<1> has_queue = 0;
        if (queues.absorber != 0) {
            has_queue = 1;
        }
        if (traits.is_expedited == 1) {
            left.sparse = 0xffffffff;
        }
        meet_the_queue();
        meet_the_sender();
        find_siblings();
        weigh();
        charge_weight();
        count_siblings();
        count_siblings();  // a quarter as much again

        join_levels();
        if (class == class_t.OTHER && left.express != 0) {
            choice.is_light = 1;
        }
        if (weight != 0) {
            choice.keeps_order = 1;
        }
        if (has_queue == 1 && left.spill == 0) {
            if (traits.is_markable == 1 && left.mark != 0) {
                choice.marks = 1;
            } else {
                choice.lane = lane_t.REDUNDANCY;
            }
        }
    }
}

#endif
