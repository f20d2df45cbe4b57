// The equations of the code with memory. Windows overlap, so there is one system for the stream,
// and it has only the missing packets in it.
//
// It is kept in reduced echelon form, with each equation's oldest packet as its pivot. An equation
// with nothing else left is that packet. And the oldest of all is in no other equation, so it can
// be forgotten at no cost to the rest.
#pragma once

#include <cstdint>

#include "kernels/coefficients.hpp"
#include "kernels/combiner.hpp"
#include "kernels/extremes.hpp"
#include "kernels/field.hpp"
#include "kernels/symbol_store.hpp"

namespace burette {
namespace codec {

template <class Mac>
class WindowSolver {
 public:
  static constexpr unsigned kUnknowns = 256;

  WindowSolver() {
    for (unsigned i = 0; i < kUnknowns; ++i) unknowns_[i].column = static_cast<std::uint8_t>(i);
  }

  bool lacks(std::uint64_t number) const {
    const unsigned at = place_of(number);
    return at < count_ && unknowns_[at].number == number;
  }

  void forget_before(std::uint64_t number) {
    for (unsigned i = 0; i < kUnknowns && count_ != 0 && unknowns_[0].number < number; ++i) {
      remove(0);
    }
  }

  // For an equation in which `missing` of these packets are unknown. False if it is too old.
  bool make_room(std::uint64_t first, std::uint64_t last, unsigned missing) {
    const unsigned older = place_of(first);
    const unsigned needed = count_ + missing - (place_of(last + 1) - older);
    if (needed > kUnknowns + older) return false;
    if (needed > kUnknowns) forget_before(unknowns_[needed - kUnknowns - 1].number + 1);
    return true;
  }

  // An equation is begun, gets a term for each unknown, and ends with what they sum to.
  void begin_equation() {
    for (unsigned beat = 0; beat < kColumnBeats; ++beat) fresh_.beats[beat] = {};
  }

  void add_term(std::uint64_t number, std::uint8_t coefficient) {
    const unsigned at = place_of(number);
    if (!lacks(number)) {
      // The entries past the count hold the free columns.
      const Unknown added{number, unknowns_[count_].column, false};
      for (unsigned i = count_++; i > at; --i) unknowns_[i] = unknowns_[i - 1];
      unknowns_[at] = added;
    }
    element(fresh_.beats, unknowns_[at].column) = coefficient;
  }

  // False if it says nothing that the others do not.
  bool end_equation(const Beat* sum, unsigned body_bytes) {
    copy_beats<Mac>(fresh_.beats + kColumnBeats, sum, symbol_beats(body_bytes));
    fresh_.body_bytes = body_bytes;
    unsigned pivot = kUnknowns;
    for (unsigned i = 0; i < kUnknowns && i < count_; ++i) {
      const std::uint8_t coefficient = element(fresh_.beats, unknowns_[i].column);
      if (unknowns_[i].is_pivot) {
        add_multiple(fresh_, rows_[unknowns_[i].column], coefficient);
      } else if (coefficient != 0) {
        pivot = min_of(pivot, i);
      }
    }
    if (pivot == kUnknowns) return false;

    const std::uint8_t column = unknowns_[pivot].column;
    Row& row = rows_[column];
    row.body_bytes = 0;
    for (unsigned beat = 0; beat < kColumnBeats + symbol_beats(0); ++beat) row.beats[beat] = {};
    add_multiple(row, fresh_, kInverse.of[element(fresh_.beats, column)]);
    for (unsigned i = 0; i < kUnknowns && i < pivot; ++i) {
      Row& other = rows_[unknowns_[i].column];
      if (unknowns_[i].is_pivot) add_multiple(other, row, element(other.beats, column));
    }
    unknowns_[pivot].is_pivot = true;
    return true;
  }

  // Calls `take(number, symbol, body_bytes)` for each packet that is now determined, oldest first.
  // If that returns false, the equations are at odds, and all are forgotten.
  template <class Take>
  bool take_solved(Take take) {
    for (unsigned i = 0, at = 0; i < kUnknowns && at < count_; ++i) {
      const Unknown unknown = unknowns_[at];
      const Row& row = rows_[unknown.column];
      if (!unknown.is_pivot || !stands_alone(row)) {
        ++at;
      } else if (take(unknown.number, row.beats + kColumnBeats, row.body_bytes)) {
        remove(at);
      } else {
        count_ = 0;
        return false;
      }
    }
    return true;
  }

 private:
  static constexpr unsigned kColumnBeats = beats_for(kUnknowns);

  struct Unknown {
    std::uint64_t number;
    std::uint8_t column;
    bool is_pivot;
  };

  // A coefficient for each column, and then a symbol.
  struct Row {
    alignas(kBeatBytes) Beat beats[kColumnBeats + kMaxSymbolBeats];
    unsigned body_bytes;
  };

  // How many unknowns are older. New packets are the ones that are asked for most.
  unsigned place_of(std::uint64_t number) const {
    unsigned at = count_;
    for (unsigned i = 0; i < kUnknowns && at != 0 && unknowns_[at - 1].number >= number; ++i) --at;
    return at;
  }

  void remove(unsigned at) {
    const Unknown removed = unknowns_[at];
    for (unsigned i = at; i + 1 < kUnknowns && i + 1 < count_; ++i) unknowns_[i] = unknowns_[i + 1];
    unknowns_[--count_] = removed;
  }

  static bool stands_alone(const Row& row) {
    std::uint16_t terms = 0;
    for (unsigned beat = 0; beat < kColumnBeats; ++beat) {
      for (const std::uint8_t coefficient : row.beats[beat].bytes) terms += coefficient != 0;
    }
    return terms == 1;
  }

  static void add_multiple(Row& to, const Row& from, std::uint8_t coefficient) {
    if (coefficient == 0) return;
    const unsigned beats = kColumnBeats + symbol_beats(from.body_bytes);
    const unsigned own_beats = kColumnBeats + symbol_beats(to.body_bytes);
    const typename Mac::Factor factor = Mac::factor(coefficient);
    for (unsigned beat = 0; beat < kColumnBeats + kMaxSymbolBeats && beat < beats; ++beat) {
      const auto sum = beat < own_beats ? Mac::load(to.beats[beat]) : Mac::load(Beat{});
      Mac::store(to.beats[beat], Mac::mac(sum, factor, Mac::operand(Mac::load(from.beats[beat]))));
    }
    to.body_bytes = max_of(to.body_bytes, from.body_bytes);
  }

  unsigned count_ = 0;
  Unknown unknowns_[kUnknowns]{};  // oldest first
  // Written before they are read, so a host pays only for those used.
  Row fresh_;
  Row rows_[kUnknowns];  // by the column of the pivot
};

}  // namespace codec
}  // namespace burette
