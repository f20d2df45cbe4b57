// What the kernels' streams carry: a 64-bit descriptor, then that many bytes in whole beats.
// The rest of the last beat is undefined. docs/reference/chip.md has the fields. A stream needs
// only read() or write().
#pragma once

#include <cstdint>

#include "chip/hints.hpp"
#include "chip/limits.hpp"
#include "kernels/wire.hpp"

namespace burette {
namespace chip {

// What an output's descriptor announces. Those from kGeneration on have no bytes.
enum Event : std::uint8_t {
  kSource,
  kRepair,
  kUncoded,
  kRecovered,
  kGeneration,
  kShortGeneration,
  kRepairTaken,
  kFailedRecovery,
  kTruncated,
  kOversize,
  kUnknown,
  kDuplicate,
  kLate,
  kSurplus,
  kInconsistent,
  kEvents
};

// An input with no bytes is a tick, which only tells the time.
constexpr std::uint64_t arrival(unsigned bytes, std::uint64_t now_ns) {
  return now_ns << 16 | bytes;
}
constexpr std::uint64_t notice(Event event, unsigned bytes = 0, std::uint16_t sequence = 0) {
  return std::uint64_t{sequence} << 32 | std::uint64_t{event} << 16 | bytes;
}

constexpr unsigned bytes_of(std::uint64_t descriptor) { return descriptor & 0xffff; }
constexpr Event event_of(std::uint64_t notice) { return static_cast<Event>(notice >> 16); }
constexpr std::uint16_t sequence_of(std::uint64_t notice) {
  return static_cast<std::uint16_t>(notice >> 32);
}

constexpr unsigned beats_for(unsigned bytes) { return (bytes + kBeatBytes - 1) / kBeatBytes; }

// The bits of a packet's last beat that belong to it.
constexpr Beat tail_mask(unsigned bytes) { return ~Beat{0} >> 8 * ((0 - bytes) % kBeatBytes); }

// The wire has the most significant byte first.
constexpr std::uint64_t swapped(std::uint64_t word) { return __builtin_bswap64(word); }

constexpr Beat head_beat(codec::Head head) {
  return static_cast<Beat>(swapped(head) >> (64 - 8 * kBeatBytes));
}
constexpr codec::Head head_in(Beat beat) {
  return static_cast<codec::Head>(swapped(std::uint64_t{beat} << (64 - 8 * kBeatBytes)));
}

// A repair packet's head is half a wide beat, so its body lies across the beats of its sum.
constexpr Beat across(Beat earlier, Beat later) {
  return kBeatBytes == 4
             ? later
             : static_cast<Beat>(std::uint64_t{earlier} >> 32 | std::uint64_t{later} << 32);
}

template <class In>
BURETTE_INLINE std::uint64_t read_word(In& in) {
  const std::uint64_t low = in.read();
  return kBeatBytes == 8 ? low : std::uint64_t{in.read()} << 32 | low;
}

template <class Out>
BURETTE_INLINE void write_word(Out& out, std::uint64_t word) {
  out.write(static_cast<Beat>(word));
  if (kBeatBytes == 4) out.write(static_cast<Beat>(word >> 32));
}

// For the beats that no sum needs.
template <class In, class Out>
BURETTE_INLINE void relay(In& in, Out& out, unsigned beats, bool is_sent) {
  for (std::uint16_t left = beats; left != 0; --left) {
    const Beat beat = in.read();
    if (is_sent) out.write(beat);
  }
}

}  // namespace chip
}  // namespace burette
