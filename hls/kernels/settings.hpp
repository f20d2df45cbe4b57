// What a user of the kernels may choose, and the limits of the code.
#pragma once

#include <cstdint>

namespace burette::codec {

inline constexpr unsigned kMaxGenerationSize = 255;
inline constexpr unsigned kMaxRepairCount = 255;
inline constexpr unsigned kMaxPacketBytes = 9216;

struct EncoderSettings {
  unsigned generation_size;  // 1 to kMaxGenerationSize
  unsigned repair_count;     // for a full generation; 0 to kMaxRepairCount
  std::uint64_t timeout_ns;  // from a generation's first packet until it closes
  std::uint8_t run;
  std::uint32_t first_generation;  // the low 24 bits count
  std::uint16_t first_sequence;
};

struct DecoderSettings {
  bool in_order;              // otherwise each packet leaves at once, and the rest is unused
  std::uint64_t max_wait_ns;  // for a gap; with pacing, a packet is held at most twice this
  std::uint64_t pace_bps;     // for a backlog, in IP bytes; 0 means unpaced
};

}  // namespace burette::codec
