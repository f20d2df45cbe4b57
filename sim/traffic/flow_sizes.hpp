// Draws flow sizes from a log-normal distribution. Each channel has its own stream, so a seed
// offers the same flows however fast the link serves them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace burette::traffic {

struct FlowSizeModel {
  double median_bytes;
  double sigma;
  double largest_bytes;
};

class LogNormalSizes {
 public:
  LogNormalSizes(const FlowSizeModel& model, std::uint32_t seed, std::uint32_t channel)
      : model_(model), random_(std::uint64_t{seed} << 32 | channel) {}

  std::uint64_t operator()() {
    // Box-Muller by hand: the standard fixes the engine's output, but not its distributions'.
    const double radius = std::sqrt(-2 * std::log(uniform()));
    const double normal = radius * std::cos(2 * std::numbers::pi * uniform());
    const double bytes = model_.median_bytes * std::exp(model_.sigma * normal);
    return std::llround(std::clamp(bytes, 1.0, model_.largest_bytes));
  }

 private:
  // In (0, 1].
  double uniform() { return std::ldexp(static_cast<double>((random_() >> 11) + 1), -53); }

  FlowSizeModel model_;
  std::mt19937_64 random_;
};

}  // namespace burette::traffic
