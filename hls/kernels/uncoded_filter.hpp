// Remembers which uncoded packets have come, so that each is delivered once.
#pragma once

#include <cstdint>

#include "kernels/generation_table.hpp"
#include "kernels/wire.hpp"

namespace burette {
namespace codec {

class UncodedFilter {
 public:
  enum class Verdict { kNew, kDuplicate, kLate };

  Verdict admit(const Header& header) {
    Group& group = groups_[header.tag % kGroups];
    const bool same_encoder =
        group.used && group.origin == header.sequence_or_key && same_run(group.tag, header.tag);
    if (!same_encoder ||
        generations_between(header.tag, group.tag) > GenerationTable::kLateGenerations) {
      group = {header.tag, header.sequence_or_key, true, {}};
    }
    if (group.tag != header.tag) return Verdict::kLate;
    std::uint64_t& word = group.seen[header.index_or_size / 64];
    const std::uint64_t bit = std::uint64_t{1} << header.index_or_size % 64;
    if ((word & bit) != 0) return Verdict::kDuplicate;
    word |= bit;
    return Verdict::kNew;
  }

 private:
  static constexpr unsigned kGroups = 1024;

  // The 256 packets that share a generation field.
  struct Group {
    Tag tag;
    std::uint16_t origin;
    bool used;
    std::uint64_t seen[4];
  };

  Group groups_[kGroups]{};
};

}  // namespace codec
}  // namespace burette
