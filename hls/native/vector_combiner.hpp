// The combiner in a processor's shape: sums stay in registers, and a symbol may be on loan.
#pragma once

#include "kernels/combiner.hpp"
#include "native/forms.hpp"

namespace burette::codec {

// `kWords` is how many beats of sums its registers hold with ease.
template <class Mac>
concept VectorMac = requires { Mac::kWords; };

template <VectorMac Mac, unsigned kMaxTerms>
class Combiner<Mac, kMaxTerms> {
 public:
  void set_symbol(unsigned term, Symbol symbol) { symbols_[term] = symbol; }

  void set_coefficient(unsigned row, unsigned term, std::uint8_t coefficient) {
    terms_[term].factors[row] = Mac::factor(coefficient);
  }

  void combine(const Beat* store, unsigned rows, unsigned terms, unsigned body_bytes) {
    unsigned shared_beats = kMaxBodyBeats;
    for (unsigned i = 0; i < terms; ++i) {
      Term& term = terms_[i];
      term.first = store + symbols_[i].address;
      term.beats = beats_for(symbols_[i].body_bytes);
      const std::uint8_t* lent = Loans::body_of(term.first);
      term.body = lent ? reinterpret_cast<const Beat*>(lent) : term.first + 1;
      shared_beats = std::min(shared_beats, term.beats);
    }
    const unsigned beats = beats_for(body_bytes);
    combine_rows<Mac::kRows>(rows, {terms_, terms}, std::min(shared_beats, beats), beats);
  }

  Beat* sum(unsigned row) { return sums_[row]; }

 private:
  struct Term {
    typename Mac::Factor factors[Mac::kRows];
    const Beat* first;  // in the store
    const Beat* body;
    unsigned beats;
  };
  using Terms = std::span<const Term>;

  template <unsigned kRows>
  [[gnu::noinline]] void combine_rows(unsigned rows, Terms terms, unsigned shared_beats,
                                      unsigned beats) {
    if constexpr (kRows > 1) {
      if (rows < kRows) return combine_rows<kRows - 1>(rows, terms, shared_beats, beats);
    }
    const auto all = [](const Term& /*term*/) { return true; };
    sum_strip<kRows, 1, true>(terms, 0, [](const Term& term) { return term.first; }, all);
    // Few rows leave registers for a wider strip, which shares the work on each term.
    constexpr unsigned kWide = std::clamp(Mac::kWords / kRows, 1U, 4U);
    std::size_t beat = 0;
    const auto body = [&](const Term& term) { return term.body + beat; };
    for (; beat + kWide <= shared_beats; beat += kWide) {
      sum_strip<kRows, kWide>(terms, 1 + beat, body, all);
    }
    const auto is_long = [&](const Term& term) { return beat < term.beats; };
    for (; beat < beats; ++beat) sum_strip<kRows, 1>(terms, 1 + beat, body, is_long);
  }

  template <unsigned kRows, unsigned kWide, bool kHead = false>
  [[gnu::always_inline]] void sum_strip(Terms terms, std::size_t at, auto strip_of, auto counts) {
    typename Mac::Word sums[kWide][kRows]{};
#pragma GCC unroll 2
    for (const Term& term : terms) {
      if (!counts(term)) continue;  // its padding is zeros, and is not stored
      const Beat* strip = strip_of(term);
#pragma GCC unroll 4
      for (unsigned beat = 0; beat < kWide; ++beat) {
        // The processor cannot follow so many streams by itself.
        if (!kHead) __builtin_prefetch(strip + kWide + beat);
        const auto operand = Mac::operand(Mac::load(strip[beat]));
#pragma GCC unroll 16
        for (unsigned row = 0; row < kRows; ++row) {
          sums[beat][row] = Mac::mac(sums[beat][row], term.factors[row], operand);
        }
      }
    }
#pragma GCC unroll 4
    for (unsigned beat = 0; beat < kWide; ++beat) {
#pragma GCC unroll 16
      for (unsigned row = 0; row < kRows; ++row) {
        Beat& sum = sums_[row][at + beat];
        kHead ? Mac::store_head(sum, sums[beat][row]) : Mac::store(sum, sums[beat][row]);
      }
    }
  }

  Symbol symbols_[kMaxTerms]{};
  Term terms_[kMaxTerms]{};
  alignas(kBeatBytes) Beat sums_[Mac::kRows][kMaxSymbolBeats]{};
};

}  // namespace burette::codec
