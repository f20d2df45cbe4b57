// What the chip's decoder knows of its open generations. Each has the slot that its number picks.
#pragma once

#include <cstdint>

#include "chip/hints.hpp"
#include "chip/limits.hpp"
#include "chip/ram.hpp"
#include "kernels/wire.hpp"

namespace burette {
namespace chip {

struct Generation {
  codec::Tag tag;
  std::uint8_t sources;  // that were delivered
  std::uint8_t extent;   // past the highest index
  std::uint8_t size;     // as its repair says, or 0
  std::uint8_t repairs;  // in `usable_keys`
  std::uint16_t longest_bytes;
  std::uint16_t repair_bytes;
  std::uint16_t filled_beats;  // of its sums
  std::uint8_t keys;           // a bit for each row that repair was added to
  std::uint8_t usable_keys;

  // A sum cannot be taken apart, so those keys stay spent.
  BURETTE_INLINE void forget_repair() { repair_bytes = size = repairs = usable_keys = 0; }
};

class Generations {
 public:
  // False if its slot has gone to a later generation. Anything else takes the slot over.
  BURETTE_INLINE bool open(codec::Tag tag, Generation& found) {
    const unsigned slot = tag % kGenerations;
    const std::uint64_t counts = counts_[slot], sizes = sizes_[slot];
    const auto held = static_cast<codec::Tag>(counts);
    const bool is_used = (used_ >> slot & 1) != 0;
    if (is_used && held == tag) {
      found = {tag,
               byte(counts, 4),
               byte(counts, 5),
               byte(counts, 6),
               byte(counts, 7),
               half(sizes, 0),
               half(sizes, 1),
               half(sizes, 2),
               byte(sizes, 6),
               byte(sizes, 7)};
      return true;
    }
    found = {tag, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    const bool is_older =
        codec::same_run(tag, held) && codec::generations_between(tag, held) < kLate;
    // One that a stray pushed out must not start again, or what it delivered would be recovered.
    if ((is_used && is_older) || (has_evicted_ && tag == evicted_)) return false;
    if (is_used) {
      has_evicted_ = true;
      evicted_ = held;
    }
    used_ |= 1U << slot;
    for (std::uint8_t word = 0; word != kSeenWords; ++word) seen_[slot * kSeenWords + word] = 0;
    return true;
  }

  BURETTE_INLINE void save(const Generation& generation) {
    using Wide = std::uint64_t;
    const unsigned slot = generation.tag % kGenerations;
    counts_[slot] = generation.tag | Wide{generation.sources} << 32 |
                    Wide{generation.extent} << 40 | Wide{generation.size} << 48 |
                    Wide{generation.repairs} << 56;
    sizes_[slot] = generation.longest_bytes | Wide{generation.repair_bytes} << 16 |
                   Wide{generation.filled_beats} << 32 | Wide{generation.keys} << 48 |
                   Wide{generation.usable_keys} << 56;
  }

  BURETTE_INLINE bool has(codec::Tag tag, std::uint8_t index) {
    return (word_of(tag, index) >> index % 32 & 1) != 0;
  }
  BURETTE_INLINE void add(codec::Tag tag, std::uint8_t index) {
    word_of(tag, index) |= 1U << index % 32;
  }

 private:
  static constexpr unsigned kSeenWords = 8;
  static constexpr unsigned kLate = 256;  // further back is a restart

  static constexpr std::uint8_t byte(std::uint64_t word, unsigned number) {
    return static_cast<std::uint8_t>(word >> 8 * number);
  }
  static constexpr std::uint16_t half(std::uint64_t word, unsigned number) {
    return static_cast<std::uint16_t>(word >> 16 * number);
  }
  BURETTE_INLINE std::uint32_t& word_of(codec::Tag tag, std::uint8_t index) {
    return seen_[tag * kSeenWords + index / 32];
  }

  std::uint32_t used_ = 0;
  bool has_evicted_ = false;
  codec::Tag evicted_ = 0;
  Ram<std::uint64_t, kGenerations, Generations, 0> counts_;
  Ram<std::uint64_t, kGenerations, Generations, 1> sizes_;
  Ram<std::uint32_t, kGenerations * kSeenWords, Generations> seen_;
};

}  // namespace chip
}  // namespace burette
