// Linear combinations of stored symbols: all the arithmetic that is ever done on packet bytes.
#pragma once

#include <cstdint>

#include "kernels/beat.hpp"
#include "kernels/extremes.hpp"
#include "kernels/hints.hpp"
#include "kernels/symbol_store.hpp"

namespace burette {
namespace codec {

template <class Mac, class Out>
void send(const Envelope& envelope, Beat* body, Out& out) {
  const unsigned beats = beats_for(envelope.body_bytes);
  out.begin(envelope, body);
  for (unsigned number = 0; number < kMaxBodyBeats && number < beats; ++number) {
    BURETTE_PIPELINE
    out.put(number, Mac::load(body[number]));
  }
  out.end();
}

// What a decoder gives its sequencer to send packets with.
template <class Mac, class Out>
struct Delivery {
  Beat* store;
  Out& out;

  void operator()(Symbol symbol, std::uint64_t time_ns) {
    send<Mac>({{}, 0, symbol.body_bytes, time_ns}, &store[symbol.address + 1], out);
  }
};

template <class Mac>
void copy_beats(Beat* to, const Beat* from, unsigned beats) {
  for (unsigned beat = 0; beat < kMaxSymbolBeats && beat < beats; ++beat) {
    BURETTE_PIPELINE
    Mac::store(to[beat], Mac::load(from[beat]));
  }
}

// Makes up to Mac::kRows sums in one pass, reading each symbol once and writing each sum once.
// native/vector_combiner.hpp has the same for a processor.
template <class Mac, unsigned kMaxTerms>
class Combiner {
 public:
  Combiner() {
    BURETTE_WHOLE_WORDS(terms_)
    BURETTE_WHOLE_WORDS(sums_)
    BURETTE_BANKS(sums_, 1)
  }

  void set_symbol(unsigned term, Symbol symbol) {
    terms_[term].address = symbol.address;
    terms_[term].beats = symbol_beats(symbol.body_bytes);
  }

  void set_coefficient(unsigned row, unsigned term, std::uint8_t coefficient) {
    terms_[term].factors[row] = Mac::factor(coefficient);
  }

  // `body_bytes` is that of the longest symbol. On a chip, spare rows take no time.
  void combine(const Beat* store, unsigned rows, unsigned terms, unsigned body_bytes) {
    for (unsigned beat = 0; beat < kMaxSymbolBeats && beat < symbol_beats(body_bytes); ++beat) {
      combine_beat(store, kOnChip ? Mac::kRows : rows, terms, beat);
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

  void combine_beat(const Beat* store, unsigned rows, unsigned terms, unsigned beat) {
    typename Mac::Word sums[Mac::kRows];
    for (unsigned row = 0; row < Mac::kRows; ++row) {
      BURETTE_UNROLL
      sums[row] = Mac::load(Beat{});
    }
    for (unsigned i = 0; i < min_of(terms, kMaxTerms); ++i) {
      BURETTE_PIPELINE
      const Term& term = terms_[i];
      if (beat >= term.beats) continue;  // its padding is zeros, and is not stored
      const auto operand = Mac::operand(Mac::load(store[term.address + beat]));
      for (unsigned row = 0; row < Mac::kRows && row < rows; ++row) {
        BURETTE_UNROLL
        sums[row] = Mac::mac(sums[row], term.factors[row], operand);
      }
    }
    for (unsigned row = 0; row < Mac::kRows; ++row) {
      BURETTE_UNROLL
      Mac::store(sums_[row][beat], sums[row]);
    }
  }

  Term terms_[kMaxTerms]{};
  alignas(kBeatBytes) Beat sums_[Mac::kRows][kMaxSymbolBeats]{};
};

}  // namespace codec
}  // namespace burette
