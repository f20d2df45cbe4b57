// The parameters of the chip's kernels. Each store that follows from them is a power of two.
#pragma once

#include <cstdint>
#include <type_traits>

#ifndef BURETTE_BEAT_BITS
#define BURETTE_BEAT_BITS 64
#endif
#ifndef BURETTE_ROWS
#define BURETTE_ROWS 6
#endif
#ifndef BURETTE_GENERATIONS
#define BURETTE_GENERATIONS 4
#endif
#ifndef BURETTE_SYMBOL_BYTES
#define BURETTE_SYMBOL_BYTES 2048
#endif

namespace burette {
namespace chip {

constexpr unsigned kBeatBytes = BURETTE_BEAT_BITS / 8;
constexpr unsigned kRows = BURETTE_ROWS;                // repair keys, from 0
constexpr unsigned kGenerations = BURETTE_GENERATIONS;  // that the decoder keeps open
constexpr unsigned kSymbolBeats = BURETTE_SYMBOL_BYTES / kBeatBytes;
constexpr unsigned kMaxPacketBytes = BURETTE_SYMBOL_BYTES - 8;  // its head takes a beat

// The first byte is in the lowest bits.
using Beat = std::conditional_t<kBeatBytes == 8, std::uint64_t, std::uint32_t>;

constexpr bool is_power_of_two(unsigned value) { return (value & (value - 1)) == 0; }

static_assert(kBeatBytes == 4 || kBeatBytes == 8, "a beat has 32 or 64 bits");
static_assert(kRows >= 1 && kRows <= 8, "a factor for each row must fit in 64 bits");
static_assert(is_power_of_two(kGenerations) && kGenerations <= 32, "1, 2, 4, 8, 16 or 32");
static_assert(is_power_of_two(kSymbolBeats) && kMaxPacketBytes < 32768, "at most 32 KiB");

}  // namespace chip
}  // namespace burette
