// Keeps the decoder's symbols, and finds the missing packets of a generation from the others.
//
// Each repair packet brings an equation: a coefficient for every source symbol and one for every
// repair symbol, with which they sum to zero. Gauss-Jordan elimination runs on these short vectors
// as packets arrive. Once each missing packet is the pivot of an equation, that equation is its
// recipe, and one pass over the symbols makes several packets.
#pragma once

#include <cstdint>

#include "kernels/coefficients.hpp"
#include "kernels/combiner.hpp"
#include "kernels/extremes.hpp"
#include "kernels/field.hpp"
#include "kernels/generation_table.hpp"
#include "kernels/hints.hpp"
#include "kernels/symbol_store.hpp"

namespace burette {
namespace codec {

template <class Mac>
class Solver {
 public:
  static constexpr std::uint32_t kStoreBeats = kOnChip ? 1 << 15 : 1 << 19;
  // The most that one packet can append: itself, and all that it recovers.
  static constexpr unsigned kMarginBeats =
      (kMaxGenerationSize + 1) * kMaxSymbolBeats + kMaxEquationBeats;

  struct Recovered {
    Symbol symbol;
    Position position;
    std::uint16_t sequence;
    std::uint8_t index;
  };

  SymbolStore<kStoreBeats>& store() { return store_; }

  bool keeps(const GenerationRecord& record) const {
    return !record.released && store_.keeps(record.start, kMarginBeats);
  }

  // Takes back the room of a generation, whose symbols must be the newest, with no other's between.
  void release(GenerationRecord& record) {
    store_.rewind(record.start);
    last_link_ = record.link_before;
    record.released = true;
  }

  // For a new record.
  void open(GenerationRecord& record) const {
    record.start = store_.position();
    record.link_before = last_link_;
  }

  // For a packet that the record has just gained.
  void add_source(GenerationRecord& record, unsigned index, Symbol symbol) {
    record.last_source = link({symbol, record.last_source, 0, static_cast<std::uint8_t>(index)});
    if (record.rank == 0) return;
    gather_equations(record);
    for (unsigned i = 0; i < kMaxGenerationSize && i < record.repairs; ++i) {
      if (links_[equations_[i]].column != index) continue;
      --record.rank;
      choose_pivot(record, i);
    }
  }

  bool has_key(const GenerationRecord& record, std::uint16_t key) const {
    std::uint32_t at = record.last_repair;
    for (unsigned i = 0; i < kMaxGenerationSize && i < record.repairs; ++i) {
      if (links_[at].key == key) return true;
      at = links_[at].previous;
    }
    return false;
  }

  Symbol append_repair(unsigned size, Head coded_head, unsigned body_bytes) {
    return store_.append(coded_head, body_bytes, 2 * beats_for(size));
  }

  // False if the packet says nothing that the generation's others do not.
  bool add_repair(GenerationRecord& record, std::uint16_t key, Symbol symbol) {
    const std::uint32_t previous = record.last_repair;
    const unsigned own = record.repairs++;
    record.last_repair = link({symbol, previous, key, kNoPivot});
    gather_equations(record);

    const unsigned half = beats_for(record.size);
    const Beat* drawn = coefficients_.row(key, record.size);
    Beat* fresh = equation(own);
    for (unsigned beat = 0; beat < kMaxCoefficientBeats && beat < half; ++beat) {
      fresh[beat] = drawn[beat];
      fresh[half + beat] = {};
    }
    element(fresh + half, own) = 1;
    for (unsigned i = 0; i < kMaxGenerationSize && i < own; ++i) {
      const unsigned pivot = links_[equations_[i]].column;
      if (pivot != kNoPivot) add_multiple(fresh, equation(i), element(fresh, pivot), 2 * half);
    }
    if (choose_pivot(record, own)) return true;
    record.last_repair = previous;
    --record.repairs;
    return false;
  }

  // At full rank, makes `record.rank` packets. False if they cannot be what the encoder was given.
  bool solve(const GenerationRecord& record) {
    const unsigned terms = gather_terms(record);
    const unsigned missing = record.rank;
    for (unsigned done = 0; done < kMaxGenerationSize && done < missing; done += Mac::kRows) {
      const unsigned rows = min_of(missing - done, Mac::kRows);
      for (unsigned row = 0; row < Mac::kRows && row < rows; ++row) {
        const Beat* recipe = equation(recipes_[recovered_[done + row].index]);
        for (unsigned term = 0; term < kMaxTerms && term < terms; ++term) {
          BURETTE_PIPELINE
          combiner_.set_coefficient(row, term, element(recipe, columns_[term]));
        }
      }
      combiner_.combine(store_.beats(), rows, terms, record.repair_bytes);
      for (unsigned row = 0; row < Mac::kRows && row < rows; ++row) {
        if (!keep(combiner_.sum(row), record.repair_bytes, recovered_[done + row])) return false;
      }
    }
    return fit_together(record);
  }

  // After `solve`, in order of index.
  const Recovered& recovered(unsigned i) const { return recovered_[i]; }

 private:
  // As many as the shortest symbols that fill the store, so that a link lasts as its symbol does.
  static constexpr std::uint32_t kLinks = kStoreBeats / symbol_beats(1);
  static constexpr std::uint8_t kNoPivot = kMaxGenerationSize;
  // Source packets that arrive after repair can leave more symbols than the generation has packets.
  static constexpr unsigned kMaxTerms = 2 * kMaxGenerationSize;

  struct Link {
    Symbol symbol;
    std::uint32_t previous;
    std::uint16_t key;
    std::uint8_t column;  // a source packet's index, or an equation's pivot
  };

  std::uint32_t link(const Link& value) {
    last_link_ = (last_link_ + 1) % kLinks;
    links_[last_link_] = value;
    return last_link_;
  }

  void gather_equations(const GenerationRecord& record) {
    std::uint32_t at = record.last_repair;
    for (unsigned i = 0; i < kMaxGenerationSize && i < record.repairs; ++i) {
      equations_[record.repairs - 1 - i] = at;
      at = links_[at].previous;
    }
  }

  Beat* equation(unsigned i) {
    const Symbol symbol = links_[equations_[i]].symbol;
    return &store_.beats()[symbol.address + symbol_beats(symbol.body_bytes)];
  }

  static void add_multiple(Beat* to, const Beat* from, std::uint8_t coefficient, unsigned beats) {
    const typename Mac::Factor factor = Mac::factor(coefficient);
    // Not pipelined: each beat is two reads and a write of the store, which has two ports.
    for (unsigned beat = 0; beat < kMaxEquationBeats && beat < beats; ++beat) {
      const auto operand = Mac::operand(Mac::load(from[beat]));
      Mac::store(to[beat], Mac::mac(Mac::load(to[beat]), factor, operand));
    }
  }

  // Makes an equation stand for a missing packet, and takes that packet out of the others.
  bool choose_pivot(GenerationRecord& record, unsigned own) {
    Beat* chosen = equation(own);
    std::uint8_t pivot = kNoPivot;
    for (unsigned i = record.next_missing(0);
         i < kMaxGenerationSize && i < record.size && pivot == kNoPivot;
         i = record.next_missing(i + 1)) {
      if (element(chosen, i) != 0) pivot = static_cast<std::uint8_t>(i);
    }
    links_[equations_[own]].column = pivot;
    if (pivot == kNoPivot) return false;

    const unsigned beats = 2 * beats_for(record.size);
    // Scales by c, as x + (c + 1) x.
    add_multiple(chosen, chosen, kInverse.of[element(chosen, pivot)] ^ 1, beats);
    for (unsigned i = 0; i < kMaxGenerationSize && i < record.repairs; ++i) {
      Beat* other = equation(i);
      if (i != own) add_multiple(other, chosen, element(other, pivot), beats);
    }
    ++record.rank;
    return true;
  }

  // Gives the combiner every symbol of the generation, and lists the missing packets.
  unsigned gather_terms(const GenerationRecord& record) {
    std::uint32_t at = record.last_source;
    unsigned terms = 0;
    for (; terms < kMaxGenerationSize && terms < record.sources; ++terms) {
      combiner_.set_symbol(terms, links_[at].symbol);
      columns_[terms] = links_[at].column;
      at = links_[at].previous;
    }
    gather_equations(record);
    for (std::uint8_t i = 0; i < kMaxGenerationSize && i < record.repairs; ++i, ++terms) {
      const Link& repair = links_[equations_[i]];
      combiner_.set_symbol(terms, repair.symbol);
      columns_[terms] = static_cast<std::uint16_t>(beats_for(record.size) * kBeatBytes + i);
      recipes_[repair.column] = i;
    }
    unsigned missing = 0;
    for (unsigned i = record.next_missing(0); i < kMaxGenerationSize && i < record.size;
         i = record.next_missing(i + 1)) {
      recovered_[missing++].index = static_cast<std::uint8_t>(i);
    }
    return terms;
  }

  // Stores a sum, if it is a packet followed by zeros.
  bool keep(const Beat* sum, unsigned repair_bytes, Recovered& packet) {
    if (!is_packet(sum, repair_bytes)) return false;
    const Head head = head_of(*sum);
    const unsigned bytes = head >> 16;
    packet.sequence = static_cast<std::uint16_t>(head);
    packet.position = store_.position();
    packet.symbol = store_.append(head, bytes);
    copy_beats<Mac>(&store_.beats()[packet.symbol.address + 1], sum + 1, beats_for(bytes));
    return true;
  }

  // The generation is numbered evenly, and its longest packet is as long as its repair.
  bool fit_together(const GenerationRecord& record) const {
    Numbering numbering = record.numbering;
    std::uint16_t longest_bytes = record.longest_bytes;
    for (unsigned i = 0; i < kMaxGenerationSize && i < record.rank; ++i) {
      const Recovered& packet = recovered_[i];
      if (!numbering.fits(packet.index, packet.sequence)) return false;
      numbering.add(packet.index, packet.sequence);
      longest_bytes = max_of(longest_bytes, packet.symbol.body_bytes);
    }
    return longest_bytes == record.repair_bytes;
  }

  std::uint32_t last_link_ = 0;
  // Scratch, for the generation at hand.
  std::uint32_t equations_[kMaxGenerationSize]{};   // links, oldest first
  std::uint16_t columns_[kMaxTerms]{};              // where an equation has each term's coefficient
  std::uint8_t recipes_[kMaxGenerationSize + 1]{};  // the equation of each pivot
  Recovered recovered_[kMaxGenerationSize]{};
  CoefficientCache coefficients_;
  Combiner<Mac, kMaxTerms> combiner_;
  Link links_[kLinks];  // written before it is read, like the store
  SymbolStore<kStoreBeats> store_;
};

}  // namespace codec
}  // namespace burette
