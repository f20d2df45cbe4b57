// A ring of symbols, packed by their true lengths. New symbols overwrite the oldest.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/coefficients.hpp"
#include "kernels/extremes.hpp"
#include "kernels/hints.hpp"

namespace burette {
namespace codec {

// In the store a symbol is one beat that starts with its head, then the beats of its body.
constexpr unsigned symbol_beats(unsigned body_bytes) { return 1 + beats_for(body_bytes); }

constexpr Head head_of(const Beat& first) {
  Head head = 0;
  for (unsigned i = 0; i < kHeadBytes; ++i) {
    BURETTE_UNROLL
    head = head << 8 | first.bytes[i];
  }
  return head;
}

// Whether a sum of symbols, whose longest had `sum_bytes`, is a packet followed by zeros.
inline bool is_packet(const Beat* sum, unsigned sum_bytes) {
  const unsigned bytes = head_of(*sum) >> 16;
  if (bytes == 0 || bytes > sum_bytes) return false;
  const Beat* body = sum + 1;
  std::uint8_t padding = 0;
  for (unsigned beat = bytes / kBeatBytes; beat < kMaxBodyBeats; ++beat) {
    BURETTE_PIPELINE
    if (beat * kBeatBytes >= sum_bytes) break;
    const auto used = static_cast<std::int8_t>(beat == bytes / kBeatBytes ? bytes % kBeatBytes : 0);
    for (std::int8_t i = 0; i < std::int8_t{kBeatBytes}; ++i) {
      BURETTE_UNROLL
      padding |= body[beat].bytes[i] & (i < used ? 0 : 0xff);
    }
  }
  return padding == 0;
}

constexpr unsigned kMaxSymbolBeats = symbol_beats(kMaxPacketBytes);

// A repair symbol in the decoder has its equation after it.
constexpr unsigned kMaxEquationBeats = 2 * kMaxCoefficientBeats;

struct Symbol {
  std::uint32_t address;  // of its first beat
  std::uint16_t body_bytes;
};

// Beats appended since the start. It does not wrap, so it tells how old a symbol is.
using Position = std::uint64_t;

// The length for a ring of at least `beats`. On a chip, any but a power of two takes a divider.
constexpr std::uint32_t ring_beats(std::uint32_t beats) {
  std::uint32_t power = 1;
  for (unsigned bit = 0; bit < 31 && power < beats; ++bit) power *= 2;
  return kOnChip ? power : beats;
}

template <std::uint32_t kBeats>
class SymbolStore {
 public:
  // Room outside the ring, for a packet that only passes through.
  static constexpr std::uint32_t kPassingAddress = kBeats + kMaxSymbolBeats + kMaxEquationBeats;

  SymbolStore() { BURETTE_WHOLE_WORDS(beats_) }

  // Writes the head. The caller writes the body, from `address + 1`, and any extra beats after it.
  Symbol append(Head head, unsigned body_bytes, unsigned extra_beats = 0) {
    const auto address = static_cast<std::uint32_t>(position_ % kBeats);
    position_ += symbol_beats(body_bytes) + extra_beats;
    return write_head(address, head, body_bytes);
  }

  // The same, for a symbol that is needed only until the next one passes.
  Symbol pass(Head head, unsigned body_bytes) {
    return write_head(kPassingAddress, head, body_bytes);
  }

  // Skips the rest of the ring, if more than `beats` of this lap are used.
  void wrap_if_past(std::uint32_t beats) {
    if (position_ % kBeats > beats) position_ += kBeats - position_ % kBeats;
  }

  // Takes back all that was appended from `position` on.
  void rewind(Position position) {
    furthest_ = max_of(position_, furthest_);
    position_ = position;
  }

  Position position() const { return position_; }

  // Whether all that was appended from `position` on will outlast `margin_beats` more.
  bool keeps(Position position, unsigned margin_beats = 0) const {
    return max_of(position_, furthest_) - position + margin_beats <= kBeats;
  }

  Beat* beats() { return beats_; }
  // Where the next symbol will begin.
  const Beat* next() const { return &beats_[position_ % kBeats]; }

 private:
  Symbol write_head(std::uint32_t address, Head head, unsigned body_bytes) {
    Beat& first = beats_[address];
    first = {};
    for (unsigned i = 0; i < kHeadBytes; ++i) {
      BURETTE_UNROLL
      first.bytes[i] = static_cast<std::uint8_t>(head >> (24 - 8 * i));
    }
    return {address, static_cast<std::uint16_t>(body_bytes)};
  }

  Position position_ = 0;
  Position furthest_ = 0;  // before any rewind
  // A symbol that starts near the end runs on into the slack, so its addresses never wrap.
  // Left uninitialized: a beat is written before it is read, and a host pays only for those used.
  alignas(kBeatBytes) Beat beats_[kPassingAddress + kMaxSymbolBeats];
};

}  // namespace codec
}  // namespace burette
