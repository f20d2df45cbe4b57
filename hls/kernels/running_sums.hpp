// The open generation's repair symbols for the first keys, summed while its packets pass.
//
// The arithmetic then hides the cost of storing each packet, and a small code never reads the
// store.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/coefficients.hpp"
#include "kernels/hints.hpp"
#include "kernels/symbol_store.hpp"

namespace burette {
namespace codec {

template <class Mac>
class RunningSums {
 public:
  explicit RunningSums(CoefficientCache& coefficients) {
    BURETTE_WHOLE_WORDS(sums_)
    BURETTE_BANKS(sums_, 1)
    BURETTE_BANKS(factors_, 2)
    for (std::uint16_t key = 0; key < Mac::kRows; ++key) {
      const Beat* drawn = coefficients.row(key, kMaxGenerationSize);
      for (unsigned index = 0; index < kMaxGenerationSize; ++index) {
        factors_[index][key] = Mac::factor(element(drawn, index));
      }
    }
  }

  // For a new generation, and up to Mac::kRows keys.
  void start(unsigned rows) {
    rows_ = rows;
    body_bytes_ = beats_ = 0;
  }

  // Comes before the beats of a symbol with this body.
  void widen(unsigned body_bytes) {
    if (body_bytes <= body_bytes_) return;
    body_bytes_ = body_bytes;
    for (; beats_ < kMaxSymbolBeats && beats_ < symbol_beats(body_bytes); ++beats_) {
      BURETTE_PIPELINE
      for (auto& sum : sums_) Mac::store(sum[beats_], Mac::load(Beat{}));
    }
  }

  // `rows` is rows(), or 0 to do nothing.
  void add(unsigned rows, unsigned index, unsigned beat, const typename Mac::Word& word) {
    if (!kOnChip && BURETTE_LIKELY(rows == Mac::kRows)) {
      add_rows(Mac::kRows, index, beat, word);  // with no test for each row
    } else if (rows != 0) {
      add_rows(rows, index, beat, word);
    }
  }

  // Only the start of the first beat counts, so a compiler can drop the rest of the arithmetic.
  void add_head(unsigned rows, std::size_t index, const Beat& first) {
    // The next packet would otherwise start by waiting for its factors.
    for (unsigned row = 0; row < Mac::kRows; row += 2) BURETTE_PREFETCH(factors_[index + 1][row]);
    const auto operand = Mac::operand(Mac::load(first));
#pragma GCC unroll 16
    for (unsigned row = 0; row < Mac::kRows; ++row) {
      BURETTE_UNROLL
      if (row == rows) break;
      Beat& sum = sums_[row][0];
      const auto word = Mac::mac(Mac::load(sum), factors_[index][row], operand);
      Mac::store_head(sum, word);
    }
  }

  unsigned rows() const { return rows_; }
  unsigned body_bytes() const { return body_bytes_; }
  const typename Mac::Factor* factors(unsigned index) const { return factors_[index]; }
  Beat* sum(unsigned row) { return sums_[row]; }

 private:
  void add_rows(unsigned rows, std::size_t index, std::size_t beat,
                const typename Mac::Word& word) {
    const auto operand = Mac::operand(word);
#pragma GCC unroll 16
    for (unsigned row = 0; row < Mac::kRows; ++row) {
      BURETTE_UNROLL
      if (row == rows) break;
      Beat& sum = sums_[row][beat];
      Mac::store(sum, Mac::mac(Mac::load(sum), factors_[index][row], operand));
    }
  }

  unsigned rows_ = 0;
  unsigned body_bytes_ = 0;  // of the longest symbol
  unsigned beats_ = 0;
  alignas(kBeatBytes) typename Mac::Factor factors_[kMaxGenerationSize + 1][Mac::kRows]{};
  alignas(kBeatBytes) Beat sums_[Mac::kRows][kMaxSymbolBeats]{};
};

}  // namespace codec
}  // namespace burette
