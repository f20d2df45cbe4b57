// Linear combinations of stored symbols: all the arithmetic that is ever done on packet bytes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/symbol_store.hpp"

namespace burette::codec {

template <class Mac, class Out>
void send(const Envelope& envelope, Beat* body, Out& out) {
  const unsigned beats = beats_for(envelope.body_bytes);
  out.begin(envelope, body);
  for (unsigned number = 0; number < kMaxBodyBeats && number < beats; ++number) {
    out.put(number, Mac::load(body[number]));
  }
  out.end();
}

template <class Mac>
void copy_beats(Beat* to, const Beat* from, unsigned beats) {
  for (unsigned beat = 0; beat < kMaxSymbolBeats && beat < beats; ++beat) {
    Mac::store(to[beat], Mac::load(from[beat]));
  }
}

// Makes up to Mac::kRows sums in one pass, reading each symbol once and writing each sum once.
template <class Mac, unsigned kMaxTerms>
class Combiner {
 public:
  void set_symbol(unsigned term, Symbol symbol) {
    terms_[term].address = symbol.address;
    terms_[term].beats = symbol_beats(symbol.body_bytes);
  }

  void set_coefficient(unsigned row, unsigned term, std::uint8_t coefficient) {
    terms_[term].factors[row] = Mac::factor(coefficient);
  }

  // `body_bytes` is that of the longest symbol.
  template <unsigned kRows = Mac::kRows>
  void combine(const Beat* store, unsigned rows, unsigned terms, unsigned body_bytes) {
    // Each number of rows is a separate function, so that its sums can live in registers.
    if constexpr (kRows > 1) {
      if (rows < kRows) return combine<kRows - 1>(store, rows, terms, body_bytes);
    }
    const unsigned beats = symbol_beats(body_bytes);
    combine_beat<kRows, true>(store, terms, 0);
    for (unsigned beat = 1; beat < kMaxSymbolBeats && beat < beats; ++beat) {
      combine_beat<kRows, false>(store, terms, beat);
    }
  }

  // The symbol that a row summed to.
  Beat* sum(unsigned row) { return sums_[row]; }

 private:
  struct Term {
    typename Mac::Factor factors[Mac::kRows];
    std::uint32_t address;
    std::uint32_t beats;
  };

  template <unsigned kRows, bool kHead>
  void combine_beat(const Beat* store, unsigned terms, unsigned beat) {
    typename Mac::Word sums[kRows];
#pragma GCC unroll 16
    for (unsigned row = 0; row < kRows; ++row) sums[row] = Mac::load(Beat{});
    const unsigned bound = std::min(terms, kMaxTerms);
    for (unsigned i = 0; i < bound; ++i) {
      const Term& term = terms_[i];
      if (beat >= term.beats) continue;  // its padding is zeros, and is not stored
      const auto operand = Mac::operand(Mac::load(store[term.address + beat]));
#pragma GCC unroll 16
      for (unsigned row = 0; row < kRows; ++row) {
        sums[row] = Mac::mac(sums[row], term.factors[row], operand);
      }
    }
#pragma GCC unroll 16
    for (unsigned row = 0; row < kRows; ++row) {
      kHead ? Mac::store_head(sums_[row][0], sums[row]) : Mac::store(sums_[row][beat], sums[row]);
    }
  }

  Term terms_[kMaxTerms]{};
  alignas(kBeatBytes) Beat sums_[Mac::kRows][kMaxSymbolBeats]{};
};

}  // namespace burette::codec
