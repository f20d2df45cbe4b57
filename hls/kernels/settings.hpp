// What a user of the kernels may choose, and the limits of the code.
#pragma once

#include <cstdint>

#include "kernels/extremes.hpp"

namespace burette {
namespace codec {

// The kernels' memories come in two sizes: a host's, and one that fits in an FPGA's block RAM.
#ifdef BURETTE_ON_CHIP
constexpr bool kOnChip = true;
#else
constexpr bool kOnChip = false;
#endif

constexpr unsigned kMaxGenerationSize = 255;
constexpr unsigned kMaxRepairCount = 255;
constexpr unsigned kMaxPacketBytes = kOnChip ? 1536 : 9216;
constexpr unsigned kMaxInterleave = 32;
// The most source packets, and the most repair packets, of the generations that are open together.
constexpr unsigned kMaxBlockPackets = kOnChip ? 256 : 2048;
constexpr unsigned kMaxDeferGenerations = 255;

struct EncoderSettings {
  unsigned generation_size;  // 1 to kMaxGenerationSize
  unsigned repair_count;     // for a full generation; 0 to kMaxRepairCount
  std::uint64_t timeout_ns;  // from a generation's first packet until it closes
  std::uint8_t run;
  std::uint32_t first_generation;  // the low 24 bits count
  std::uint16_t first_sequence;
  unsigned interleave = 1;       // generations open at once; 1 to kMaxInterleave
  unsigned threshold_bytes = 0;  // a smaller packet goes uncoded
  // Repair waits for both. Each generation is awaited for at most `timeout_ns`.
  unsigned defer_generations = 0;
  std::uint64_t defer_ns = 0;
  // Of `repair_count`, the part that does not shrink with a generation. With a window, how many
  // repair packets cover each packet within `timeout_ns`.
  unsigned least_repair = 0;
  std::uint64_t repair_pace_bps = 0;  // 0 sends a block's repair in one burst
  bool seamless = false;  // a change to these settings closes no generation that they allow
  // 0 is the block code. Otherwise repair covers this many packets, and a generation is a step.
#ifdef BURETTE_ON_CHIP  // where each field is a register, and there is only the block code
  static constexpr unsigned window = 0;
#else
  unsigned window = 0;
#endif
};

enum class Unit { kCount, kBytes, kNanoseconds, kBitsPerSecond };

struct Knob {
  const char* field;
  const char* key;  // in a scenario's [coding] table
  Unit unit;
  std::uint64_t least, most, usual;
};

// The encoder's settings that users may set. The control plane learns of them from this list alone.
template <class Visit>
void each_knob(EncoderSettings& settings, Visit visit) {
  constexpr std::uint64_t kLongestNs = 10000000000;
  visit(settings.generation_size,
        Knob{"generation_size", "generation", Unit::kCount, 1, kMaxGenerationSize, 60});
  visit(settings.repair_count, Knob{"repair_count", "repair", Unit::kCount, 0, kMaxRepairCount, 6});
  visit(settings.timeout_ns,
        Knob{"timeout_ns", "timeout", Unit::kNanoseconds, 100000, kLongestNs, 100000000});
  visit(settings.interleave, Knob{"interleave", "interleave", Unit::kCount, 1, kMaxInterleave, 1});
  visit(settings.threshold_bytes,
        Knob{"threshold_bytes", "threshold", Unit::kBytes, 0, kMaxPacketBytes, 0});
  visit(settings.defer_generations,
        Knob{"defer_generations", "defer_generations", Unit::kCount, 0, kMaxDeferGenerations, 0});
  visit(settings.defer_ns, Knob{"defer_ns", "defer", Unit::kNanoseconds, 0, kLongestNs, 0});
#ifndef BURETTE_ON_CHIP
  visit(settings.window, Knob{"window", "window", Unit::kCount, 0, kMaxGenerationSize, 0});
#endif
}

// Asks `check(name, value, least, most)` about each setting that has limits, until it says no.
template <class Check>
bool in_range(const EncoderSettings& settings, Check check) {
  const unsigned larger = max_of(settings.generation_size, settings.repair_count);
  if (settings.window != 0) {
    return check("step", settings.generation_size, 1, kMaxGenerationSize) &&
           check("window", settings.window, settings.generation_size, kMaxGenerationSize) &&
           check("repair count", settings.repair_count, 0, kMaxRepairCount) &&
           check("least repair", settings.least_repair, 0, kMaxRepairCount) &&
           check("threshold", settings.threshold_bytes, 0, kMaxPacketBytes) &&
           check("interleave with a window", settings.interleave, 1, 1) &&
           check("deferral with a window", settings.defer_generations + (settings.defer_ns != 0), 0,
                 0);
  }
  return check("generation size", settings.generation_size, 1, kMaxGenerationSize) &&
         check("repair count", settings.repair_count, 0, kMaxRepairCount) &&
         check("least repair", settings.least_repair, 0, settings.repair_count) &&
         check("interleave", settings.interleave, 1,
               min_of(kMaxInterleave, kMaxBlockPackets / larger)) &&
         check("threshold", settings.threshold_bytes, 0, kMaxPacketBytes) &&
         check("deferral in generations", settings.defer_generations, 0, kMaxDeferGenerations);
}

struct DecoderSettings {
  bool in_order;              // otherwise each packet leaves at once, and the rest is unused
  std::uint64_t max_wait_ns;  // for a gap; with pacing, a packet is held at most twice this
  std::uint64_t pace_bps;     // for a backlog, in IP bytes; 0 means unpaced
};

}  // namespace codec
}  // namespace burette
