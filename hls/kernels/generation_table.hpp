// What the decoder remembers of each generation. It outlasts the symbols, to refuse duplicates.
#pragma once

#include <cstdint>

#include "kernels/symbol_store.hpp"
#include "kernels/wire.hpp"

namespace burette {
namespace codec {

// A generation's sequence numbers rise evenly with the index, by the encoder's `interleave`. One
// packet gives the line a point, and the second its slope.
struct Numbering {
  std::uint16_t sequence;
  std::uint8_t index;
  std::uint8_t stride;  // 0 until it is known
  bool started;

  bool fits(int other_index, std::uint16_t other_sequence) const {
    const int steps = other_index - index;
    const int rise = static_cast<std::int16_t>(other_sequence - sequence);
    if (!started) return true;
    if (stride != 0 || steps == 0) return rise == steps * stride;
    return rise % steps == 0 && rise / steps >= 1 && rise / steps <= int{kMaxInterleave};
  }

  // For a new packet that fits.
  void add(std::uint8_t other_index, std::uint16_t other_sequence) {
    if (!started) {
      *this = {other_sequence, other_index, 0, true};
    } else if (stride == 0) {
      stride = static_cast<std::int16_t>(other_sequence - sequence) / (other_index - index);
    }
  }
};

struct GenerationRecord {
  Tag tag;
  std::uint32_t last_source;  // the newest links of its two chains of symbols
  std::uint32_t last_repair;
  std::uint32_t link_before;  // the newest link of any generation, when this one was opened
  Numbering numbering;
  std::uint16_t longest_bytes;  // of the source packets
  std::uint16_t repair_bytes;   // while it has repair
  std::uint8_t size;            // while it has repair, or once it is solved
  std::uint8_t extent;          // one more than the highest index known
  std::uint8_t sources;
  std::uint8_t repairs;
  std::uint8_t rank;  // equations that each stand for one missing packet
  bool solved;
  bool released;         // its symbols were not needed, and are gone
  bool stray;            // all it has is one packet that did not fit the sequence
  Position start;        // none of its symbols is older
  std::uint64_t serial;  // in order of creation, from 1
  std::uint64_t known[4];

  bool has(unsigned index) const { return known[index / 64] >> index % 64 & 1; }

  // The first index from `index` on that it lacks, which may be past its size.
  unsigned next_missing(unsigned index) const {
    for (unsigned word = index / 64; word < 4; index = 64 * ++word) {
      if (const std::uint64_t lacked = ~known[word] >> index % 64)
        return index + __builtin_ctzll(lacked);
    }
    return index;
  }

  void add(unsigned index, std::uint16_t sequence, std::uint16_t bytes) {
    known[index / 64] |= std::uint64_t{1} << index % 64;
    numbering.add(static_cast<std::uint8_t>(index), sequence);
    if (index >= extent) extent = static_cast<std::uint8_t>(index + 1);
    if (bytes > longest_bytes) longest_bytes = bytes;
    ++sources;
  }

  // Whether nothing is missing, given the first packet to come of another generation.
  bool is_whole_before(const Header& next) const {
    return solved || (next.kind == kSourceKind && next.tag == later(tag, 1) && sources == extent &&
                      numbering.stride == 1 && numbering.fits(extent, next.sequence_or_key));
  }

  void forget_repair() { repair_bytes = size = repairs = rank = 0; }
};

// Each set has two records, so that a stray packet or a new run cannot evict a recent generation.
// Records go by their whole tag: the table has no notion of a current run that could be upset.
class GenerationTable {
 public:
  static constexpr std::uint32_t kSets = kOnChip ? 1 << 9 : 1 << 14;
  static constexpr std::uint32_t kRecords = 2 * kSets;
  static constexpr std::uint32_t kAbsent = kRecords;
  // A generation further behind than this is taken for a restart.
  static constexpr std::uint32_t kLateGenerations = 1 << 20;

  std::uint32_t find(Tag tag) const {
    const std::uint32_t first = first_of_set(tag);
    for (std::uint32_t slot = first; slot < first + 2; ++slot) {
      if (in_use(slot) && records_[slot].tag == tag) return slot;
    }
    return kAbsent;
  }

  // For an absent tag: later generations of its run fill its set, so it may have been delivered.
  bool has_outlived(Tag tag) const {
    const std::uint32_t first = first_of_set(tag);
    return follows(first, tag) && follows(first + 1, tag);
  }

  std::uint32_t create(Tag tag) {
    const std::uint32_t slot = victim(first_of_set(tag));
    renew(slot, tag);
    return slot;
  }

  void renew(std::uint32_t slot, Tag tag) {
    records_[slot] = {};
    records_[slot].tag = tag;
    records_[slot].serial = ++created_;
  }

  void clear() { cleared_ = created_; }

  GenerationRecord& operator[](std::uint32_t slot) { return records_[slot]; }
  const GenerationRecord& operator[](std::uint32_t slot) const { return records_[slot]; }

 private:
  static std::uint32_t first_of_set(Tag tag) { return tag % kSets * 2; }

  bool in_use(std::uint32_t slot) const { return records_[slot].serial > cleared_; }

  bool follows(std::uint32_t slot, Tag tag) const {
    const Tag other = records_[slot].tag;
    return in_use(slot) && same_run(tag, other) &&
           generations_between(tag, other) <= kLateGenerations;
  }

  // Of one run, the earlier generation goes, even if it came later: `has_outlived` counts on that.
  std::uint32_t victim(std::uint32_t first) const {
    const std::uint32_t second = first + 1;
    if (in_use(first) && follows(second, records_[first].tag)) return first;
    if (in_use(second) && follows(first, records_[second].tag)) return second;
    return records_[second].serial < records_[first].serial ? second : first;
  }

  std::uint64_t created_ = 0;
  std::uint64_t cleared_ = 0;
  GenerationRecord records_[kRecords]{};
};

}  // namespace codec
}  // namespace burette
