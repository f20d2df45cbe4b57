// What the kernels count. Each counter is declared here alone: its field, its name in a reply, its
// Prometheus metric and its row in the manual all come from this line.
//
//   X(name, kind, unit, meaning)
//
// An `event` only rises. A `gauge` says how things stand now. A `fault` is an event that voids a
// run, and its meaning is the message. A `balance` is an event that a later one can take back.
// The order is that of the Vitis tops' status registers, so a new counter goes last.
#pragma once

#include <cstdint>

#define BURETTE_COUNTER_FIELD(name, kind, unit, meaning) std::uint64_t name;
#define BURETTE_COUNTER_ENTRY(name, kind, unit, meaning) {#name, counters.name},

// clang-format off
#define BURETTE_ENCODER_COUNTERS(X) \
  X(source_packets, event, packets, "Sent as part of a generation.") \
  X(source_bytes, event, bytes, "Sent as part of a generation, with the coding header.") \
  X(repair_packets, event, packets, "Repair that was made. A titrator may still drop it.") \
  X(repair_bytes, event, bytes, "Repair that was made, with the coding header.") \
  X(uncoded_packets, event, packets, "Sent with a header but no protection, being under the threshold.") \
  X(uncoded_bytes, event, bytes, "Sent with no protection, with the coding header.") \
  X(forced_packets, event, packets, "Deferred repair that left early, to make room.") \
  X(generations, event, generations, "Closed. With a window, these are steps.") \
  X(short_generations, event, generations, "Closed before they were full.") \
  X(dropped_truncated, event, packets, "Empty.") \
  X(dropped_oversize, event, packets, "Longer than the largest packet.")

#define BURETTE_DECODER_COUNTERS(X) \
  X(received_packets, event, packets, "All input: source, repair, uncoded and dropped packets together.") \
  X(source_packets, event, packets, "Source that was taken in.") \
  X(repair_packets, event, packets, "Repair that was taken in.") \
  X(uncoded_packets, event, packets, "Came with a header but no protection.") \
  X(dropped_truncated, event, packets, "Too short for a header and one byte.") \
  X(dropped_oversize, event, packets, "Longer than the largest packet.") \
  X(dropped_unknown, event, packets, "Of another version or type.") \
  X(dropped_duplicate, event, packets, "Already received or recovered.") \
  X(dropped_late, event, packets, "Older than what the decoder still remembers.") \
  X(dropped_surplus, event, packets, "Repair for a generation that is complete.") \
  X(dropped_dependent, event, packets, "Repair that the generation's other packets imply.") \
  X(dropped_inconsistent, event, packets, "Had a size, length or number that contradicts their generation.") \
  X(recovered_packets, event, packets, "Lost, and rebuilt from repair.") \
  X(failed_recoveries, event, packets, "Rebuilt, but thrown away for an impossible length, number or padding.")

#define BURETTE_DELIVERY_COUNTERS(X) \
  X(delivered_packets, event, packets, "All output. With those waiting, the source, recovered and uncoded packets together.") \
  X(waiting_packets, gauge, packets, "Held now, behind a gap or for pacing.") \
  X(held_packets, event, packets, "Delivered later than they arrived.") \
  X(forced_packets, event, packets, "Released early, to make room or at a resync.") \
  X(unrecovered_packets, balance, packets, "Given up and still missing. It falls when one comes late, and cannot measure an outage of 65,535 packets or more.") \
  X(resyncs, event, times, "The decoder changed to a new stream.")

#define BURETTE_GOVERNOR_COUNTERS(X) \
  X(sent_reports, event, reports, "Sent to the peer.") \
  X(heard_reports, event, reports, "From the peer, and believed.") \
  X(refused_reports, event, reports, "Echoed none of this end's reports, while others did.") \
  X(echoed_packets, event, packets, "Sent by this end, and accounted for by the peer as received or lost.") \
  X(lost_packets, event, packets, "Sent by this end, and missed by the peer.") \
  X(overflowed_packets, event, packets, "Those of the lost packets that met a queue in the modem.") \
  X(unprotected_losses, event, packets, "Those of the lost packets that went with no code, and which the peer's decoder never misses.") \
  X(measured_loss_ppm, gauge, ppm, "All loss on the link in the last 5 to 10 s, with or without a code, before repair. It is 100% while the peer echoes nothing.") \
  X(estimated_rate_bps, gauge, bps, "The rate of the link toward the peer, as found or as pinned.") \
  X(modem_queue_us, gauge, microseconds, "How long the last echoed report waited on its way to the peer.") \
  X(code_generation, gauge, packets, "The size of a generation or step now, or 0 while there is no code.") \
  X(code_repair, gauge, packets, "The repair for a generation or step now, or 0 while there is no code.") \
  X(estimated_loss_ppm, gauge, ppm, "The loss that the code is chosen for.") \
  X(estimated_rtt_us, gauge, microseconds, "The round trip between the two ends.") \
  X(code_window, gauge, packets, "How many packets each repair covers now, or 0 for a block code or none.")
// clang-format on

namespace burette {
namespace codec {

struct EncoderCounters {
  BURETTE_ENCODER_COUNTERS(BURETTE_COUNTER_FIELD)
};

struct DeliveryCounters {
  BURETTE_DELIVERY_COUNTERS(BURETTE_COUNTER_FIELD)
};

struct DecoderCounters {
  BURETTE_DECODER_COUNTERS(BURETTE_COUNTER_FIELD)
  DeliveryCounters delivery;
};

struct GovernorCounters {
  BURETTE_GOVERNOR_COUNTERS(BURETTE_COUNTER_FIELD)
};

}  // namespace codec
}  // namespace burette
