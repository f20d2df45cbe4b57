// A stand-in for AMD's header, for machines without Vitis: only what the tops and benches use.
#pragma once

#include <cstdint>

template <int kWidth>
class ap_uint {
 public:
  // At most 64 bits.
  template <class Owner>
  struct Range {
    std::uint64_t to_uint64() const {
      const int word = low / 64, shift = low % 64;
      const std::uint64_t above = high / 64 == word ? 0 : owner.words_[word + 1] << (64 - shift);
      return (owner.words_[word] >> shift | above) & mask();
    }

    Range& operator=(std::uint64_t value) {
      const int word = low / 64, shift = low % 64;
      replace(owner.words_[word], mask() << shift, value << shift);
      if (high / 64 != word) {
        replace(owner.words_[word + 1], mask() >> (64 - shift), value >> (64 - shift));
      }
      return *this;
    }

    std::uint64_t mask() const { return UINT64_MAX >> (63 - (high - low)); }

    Owner& owner;
    int high;
    int low;
  };

  ap_uint& operator=(std::uint64_t value) {
    static_assert(kWidth <= 64, "assign to a range of it");
    range(kWidth - 1, 0) = value;
    return *this;
  }

  Range<ap_uint> range(int high, int low) { return {*this, high, low}; }
  Range<const ap_uint> range(int high, int low) const { return {*this, high, low}; }
  std::uint64_t to_uint64() const { return words_[0]; }

 private:
  static void replace(std::uint64_t& word, std::uint64_t mask, std::uint64_t bits) {
    word = (word & ~mask) | (bits & mask);
  }

  std::uint64_t words_[(kWidth + 63) / 64]{};
};
