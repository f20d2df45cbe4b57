// The coefficients of a repair key, as RFC 8681 draws them from RFC 8682's TinyMT32.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/hints.hpp"

namespace burette {
namespace codec {

class TinyMt32 {
 public:
  explicit constexpr TinyMt32(std::uint32_t seed) : state_{seed, kMat1, kMat2, kTmat} {
    for (std::uint32_t i = 1; i < 8; ++i) {
      const std::uint32_t previous = state_[(i - 1) % 4];
      state_[i % 4] ^= i + 1812433253U * (previous ^ previous >> 30);
    }
    for (unsigned i = 0; i < 8; ++i) step();
  }

  constexpr std::uint32_t next() {
    step();
    const std::uint32_t mixed = state_[0] + (state_[2] >> 8);
    return state_[3] ^ mixed ^ if_odd(mixed, kTmat);
  }

 private:
  static constexpr std::uint32_t kMat1 = 0x8f7011ee;
  static constexpr std::uint32_t kMat2 = 0xfc78ff1f;
  static constexpr std::uint32_t kTmat = 0x3793fdff;

  static constexpr std::uint32_t if_odd(std::uint32_t test, std::uint32_t value) {
    return (0 - (test & 1)) & value;
  }

  constexpr void step() {
    std::uint32_t x = (state_[0] & 0x7fffffff) ^ state_[1] ^ state_[2];
    x ^= x << 1;
    const std::uint32_t y = state_[3] ^ state_[3] >> 1 ^ x;
    state_[0] = state_[1];
    state_[1] = state_[2] ^ if_odd(y, kMat1);
    state_[2] = x ^ y << 10 ^ if_odd(y, kMat2);
    state_[3] = y;
  }

  std::uint32_t state_[4];
};

constexpr unsigned kMaxCoefficientBeats = beats_for(kMaxGenerationSize);

// Element `i` of a vector that is laid out in beats.
constexpr std::uint8_t& element(Beat* vector, unsigned i) {
  return vector[i / kBeatBytes].bytes[i % kBeatBytes];
}
constexpr std::uint8_t element(const Beat* vector, unsigned i) {
  return vector[i / kBeatBytes].bytes[i % kBeatBytes];
}

// The encoder counts keys from 0 in every generation, so both ends draw each row only once.
class CoefficientCache {
 public:
  CoefficientCache() { BURETTE_WHOLE_WORDS(rows_) }

  // At least `count` coefficients. They last until a key with the same low byte is asked for.
  const Beat* row(std::uint16_t key, unsigned count) {
    const unsigned line = key % kLines;
    if (keys_[line] != key || counts_[line] < count) {
      TinyMt32 random(key);
      unsigned drawn = 0;
      for (unsigned draw = 0; draw < kMaxDraws && drawn < count; ++draw) {
        const auto coefficient = static_cast<std::uint8_t>(random.next());
        if (coefficient != 0) element(rows_[line], drawn++) = coefficient;
      }
      keys_[line] = key;
      counts_[line] = static_cast<std::uint8_t>(count);
    }
    return rows_[line];
  }

 private:
  static constexpr unsigned kLines = 256;
  // No key draws zero this often; a test tries them all.
  static constexpr unsigned kMaxDraws = kMaxGenerationSize + 16;

  Beat rows_[kLines][kMaxCoefficientBeats]{};
  std::uint16_t keys_[kLines]{};
  std::uint8_t counts_[kLines]{};
};

}  // namespace codec
}  // namespace burette
