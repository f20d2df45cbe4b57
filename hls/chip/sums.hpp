// The one multiply-accumulate engine of a kernel: a running sum for each repair key, in a RAM of
// its own. A sum's beat 0 has the symbol's head in its last four bytes, and the body follows.
#pragma once

#include "chip/hints.hpp"
#include "chip/lanes.hpp"
#include "chip/ram.hpp"

namespace burette {
namespace chip {

template <unsigned kDepth, unsigned kCount = kRows>
class Sums {
 public:
  // Adds a multiple of `beat` to every row. If `is_first`, the rows held nothing there.
  BURETTE_INLINE void add(unsigned address, const Multiples<Beat>& beat, Column factors,
                          bool is_first) {
    below_.add(address, beat, factors, is_first);
    const Beat before = row_[address];
    row_[address] = (is_first ? 0 : before) ^ beat.times(entry(factors, kCount - 1));
  }

  BURETTE_INLINE Beat read(unsigned address, unsigned row) {
    const Beat own = row_[address];
    return below_.read(address, row) | (row == kCount - 1 ? own : 0);
  }

 private:
  Sums<kDepth, kCount - 1> below_;
  Ram<Beat, kDepth, Sums> row_;
};

template <unsigned kDepth>
class Sums<kDepth, 0> {
 public:
  void add(unsigned /*address*/, const Multiples<Beat>& /*beat*/, Column /*factors*/,
           bool /*is_first*/) {}
  Beat read(unsigned /*address*/, unsigned /*row*/) { return 0; }
};

}  // namespace chip
}  // namespace burette
