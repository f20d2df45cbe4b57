// A ring of symbols, packed by their true lengths. New symbols overwrite the oldest.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/coefficients.hpp"

namespace burette::codec {

// In the store a symbol is one beat that starts with its head, then the beats of its body.
constexpr unsigned symbol_beats(unsigned body_bytes) { return 1 + beats_for(body_bytes); }

inline constexpr unsigned kMaxSymbolBeats = symbol_beats(kMaxPacketBytes);

// A repair symbol in the decoder has its equation after it.
inline constexpr unsigned kMaxEquationBeats = 2 * kMaxCoefficientBeats;

struct Symbol {
  std::uint32_t address;  // of its first beat
  std::uint16_t body_bytes;
};

// Beats appended since the start. It does not wrap, so it tells how old a symbol is.
using Position = std::uint64_t;

template <std::uint32_t kBeats>
class SymbolStore {
 public:
  Symbol append(unsigned body_bytes, unsigned extra_beats = 0) {
    const Symbol symbol{static_cast<std::uint32_t>(position_ % kBeats),
                        static_cast<std::uint16_t>(body_bytes)};
    position_ += symbol_beats(body_bytes) + extra_beats;
    return symbol;
  }

  Symbol append_source(unsigned body_bytes, std::uint16_t sequence) {
    const Symbol symbol = append(body_bytes);
    Beat& head = beats_[symbol.address];
    head = {};
    write16(&head.bytes[0], body_bytes);
    write16(&head.bytes[2], sequence);
    return symbol;
  }

  [[nodiscard]] Position position() const { return position_; }

  // Whether all that was appended from `position` on will outlast `margin_beats` more.
  [[nodiscard]] bool keeps(Position position, unsigned margin_beats = 0) const {
    return position_ - position + margin_beats <= kBeats;
  }

  Beat* beats() { return beats_; }

 private:
  Position position_ = 0;
  // A symbol that starts near the end runs on into the slack, so its addresses never wrap.
  // Left uninitialized: a beat is written before it is read, and a host pays only for those used.
  alignas(kBeatBytes) Beat beats_[kBeats + kMaxSymbolBeats + kMaxEquationBeats];
};

}  // namespace burette::codec
