// GF(2^8) on all bytes of a word at once, in shifts and masks that become wires.
#pragma once

#include <cstdint>

#include "chip/hints.hpp"
#include "chip/limits.hpp"
#include "kernels/coefficients.hpp"
#include "kernels/field.hpp"

namespace burette {
namespace chip {

// Byte r is a factor for row r, whose repair key is r.
using Column = std::uint64_t;

constexpr Column unit(unsigned row) { return Column{1} << 8 * row; }
constexpr std::uint8_t entry(Column column, unsigned row) {
  return static_cast<std::uint8_t>(column >> 8 * row);
}

// Times 2, 4, 8 or 16: the bits that overflow come back at the taps of the field's polynomial.
// Each tap shifts the word itself, or LLVM would see a multiplication and Bambu build adders.
template <unsigned kBits, class Word>
BURETTE_INLINE constexpr Word shifted(Word word) {
  static_assert(codec::doubled(0x80) == 0x1d && kBits <= 4, "the taps are 0, 2, 3 and 4");
  constexpr Word kLow = static_cast<Word>(0x0101010101010101) * ((1 << kBits) - 1);
  return (word << kBits & ~kLow) ^ (word >> (8 - kBits) & kLow) ^
         (word >> (6 - kBits) & kLow << 2) ^ (word >> (5 - kBits) & kLow << 3) ^
         (word >> (4 - kBits) & kLow << 4);
}

// A word times each power of two. Rows share these, so a row costs only a sum of eight.
template <class Word>
struct Multiples {
  BURETTE_INLINE explicit Multiples(Word word)
      : x1(word),
        x2(shifted<1>(x1)),
        x4(shifted<2>(x1)),
        x8(shifted<3>(x1)),
        x16(shifted<4>(x1)),
        x32(shifted<1>(x16)),
        x64(shifted<2>(x16)),
        x128(shifted<3>(x16)) {}

  BURETTE_INLINE Word times(std::uint8_t factor) const {
    return (factor & 1 ? x1 : 0) ^ (factor & 2 ? x2 : 0) ^ (factor & 4 ? x4 : 0) ^
           (factor & 8 ? x8 : 0) ^ (factor & 16 ? x16 : 0) ^ (factor & 32 ? x32 : 0) ^
           (factor & 64 ? x64 : 0) ^ (factor & 128 ? x128 : 0);
  }

  Word x1, x2, x4, x8, x16, x32, x64, x128;
};

// For each index in a generation, its coefficient in every row. It becomes a ROM.
constexpr codec::FieldTable<Column> draw_columns() {
  codec::FieldTable<Column> columns{};
  for (unsigned key = 0; key < kRows; ++key) {
    codec::TinyMt32 random(key);
    for (unsigned index = 0; index < codec::kMaxGenerationSize;) {
      const Column coefficient = random.next() & 0xff;
      if (coefficient != 0) columns.of[index++] |= coefficient << 8 * key;
    }
  }
  return columns;
}

constexpr codec::FieldTable<Column> kCoefficients = draw_columns();

}  // namespace chip
}  // namespace burette
