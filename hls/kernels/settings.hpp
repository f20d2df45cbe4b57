// What a user of the kernels may choose, and the limits of the code.
#pragma once

#include <cstdint>

namespace burette::codec {

inline constexpr unsigned kMaxGenerationSize = 255;
inline constexpr unsigned kMaxRepairCount = 255;
inline constexpr unsigned kMaxPacketBytes = 9216;
inline constexpr unsigned kMaxInterleave = 32;
// The most source packets, and the most repair packets, of the generations that are open together.
inline constexpr unsigned kMaxBlockPackets = 2048;
inline constexpr unsigned kMaxDeferGenerations = 255;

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
  unsigned least_repair = 0;  // of `repair_count`, the part that does not shrink with a generation
  std::uint64_t repair_pace_bps = 0;  // 0 sends a block's repair in one burst
  bool seamless = false;  // a change to these settings closes no generation that they allow
};

struct DecoderSettings {
  bool in_order;              // otherwise each packet leaves at once, and the rest is unused
  std::uint64_t max_wait_ns;  // for a gap; with pacing, a packet is held at most twice this
  std::uint64_t pace_bps;     // for a backlog, in IP bytes; 0 means unpaced
};

}  // namespace burette::codec
