// Counts durations in fixed memory, each to within one part in 1,024.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "lib/stages/stage.hpp"

namespace burette::host {

class Histogram {
 public:
  void record(Nanos duration_ns, std::uint64_t times = 1) {
    const int shift = std::max<int>(std::bit_width(duration_ns), kPrecisionBits) - kPrecisionBits;
    counts_[shift * kBinsPerOctave + (duration_ns >> shift)] += times;
  }

  // Returns the middle and the count of each bin that is in use, in turn, and starts afresh.
  std::vector<std::uint64_t> take() {
    std::vector<std::uint64_t> bins;
    for (std::size_t bin = 0; bin < counts_.size(); ++bin) {
      if (counts_[bin] == 0) continue;
      const std::size_t shift = std::max<std::size_t>(bin / kBinsPerOctave, 1) - 1;
      bins.push_back(((bin - shift * kBinsPerOctave) << shift) + (Nanos{1} << shift) / 2);
      bins.push_back(counts_[bin]);
      counts_[bin] = 0;
    }
    return bins;
  }

 private:
  static constexpr int kPrecisionBits = 10;
  static constexpr std::size_t kBinsPerOctave = std::size_t{1} << (kPrecisionBits - 1);

  std::vector<std::uint64_t> counts_ =
      std::vector<std::uint64_t>((64 - kPrecisionBits + 2) * kBinsPerOctave);
};

}  // namespace burette::host
