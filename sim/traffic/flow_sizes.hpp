// Draws flows. Each channel has its own stream, so a seed offers the same flows however fast the
// link serves them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>
#include <vector>

namespace burette::traffic {

// The standard fixes the engine's output, but not its distributions', so those are by hand.
class RandomStream {
 public:
  RandomStream(std::uint32_t seed, std::uint32_t stream)
      : engine_(std::uint64_t{seed} << 32 | stream) {}

  // In (0, 1].
  double uniform() { return std::ldexp(static_cast<double>((engine_() >> 11) + 1), -53); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  std::size_t below(std::size_t count) { return engine_() % count; }

 private:
  std::mt19937_64 engine_;
};

// A mixture of log-normal distributions. A list of sizes is one whose sigmas are all 0.
class FlowSizes {
 public:
  void add(double weight, double median_bytes, double sigma) {
    parts_.push_back({total_weight_ += weight, median_bytes, sigma});
  }
  void limit(double largest_bytes) { largest_bytes_ = largest_bytes; }

  std::uint64_t draw(RandomStream& random) const {
    const Part& part = *std::ranges::lower_bound(parts_, total_weight_ * random.uniform(), {},
                                                 &Part::weight_so_far);
    const double bytes = part.median_bytes * std::exp(part.sigma * random.normal());
    return std::llround(std::clamp(bytes, 1.0, largest_bytes_));
  }

 private:
  struct Part {
    double weight_so_far;
    double median_bytes;
    double sigma;
  };

  std::vector<Part> parts_;
  double total_weight_ = 0;
  double largest_bytes_ = 1;
};

}  // namespace burette::traffic
