// The inputs of the chip's encoder. They may change only in a reset. The decoder has none.
#pragma once

#include <cstdint>

#include "kernels/wire.hpp"

namespace burette {
namespace chip {

constexpr std::uint64_t kLongestTimeoutNs = std::uint64_t{1} << 46;  // a quarter turn of the clock

struct EncoderSettings {
  std::uint8_t generation_size;  // from 1
  std::uint8_t repair_count;     // up to kRows
  std::uint16_t threshold_bytes;
  std::uint64_t timeout_ns;
  codec::Tag first_tag;
  std::uint16_t first_sequence;
};

}  // namespace chip
}  // namespace burette
