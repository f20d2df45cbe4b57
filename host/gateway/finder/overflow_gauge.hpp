// Tells the loss that a link always has from loss that comes of sending too much.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "gateway/finder/stretch.hpp"

namespace burette::finder {

class OverflowGauge {
 public:
  [[nodiscard]] double usual_loss() const { return usual_; }

  // A packet that is lost at random has had its time on the link. One that overflows has not.
  void judge(Stretch& stretch) {
    const double expected = usual_ * stretch.sent_packets;
    stretch.lost_more = stretch.lost_packets > expected + allowance(expected);
    stretch.carried_bits = stretch.sent_bits;
    if (stretch.lost_more) {
      stretch.carried_bits = std::min(stretch.sent_bits, stretch.arrived_bits / (1 - usual_));
    }
    reordered_ = std::max(reordered_ * std::exp(-stretch.sending_s / kReorderingMemoryS),
                          std::min(-stretch.lost_packets, stretch.sent_packets / 2));
  }

  // From a stretch that met no queue. After a rise in rate, more loss may well be of our making.
  void learn(const Stretch& stretch, bool may_rise) {
    if (2 * stretch.lost_packets >= (1 + usual_) * stretch.sent_packets) return;  // an outage
    if (stretch.lost_more && run_.stretches > 1) return;
    const double error = stretch.lost_packets / stretch.sent_packets - usual_;
    const double weight = std::min(stretch.sent_packets / kLearningPackets, 0.25);
    const double most = may_rise ? 1 : std::max(usual_, 1.25 * accepted_);
    usual_ = std::clamp(usual_ + weight * error, 0.0, most);
    if (may_rise && run_.stretches == 0) accepted_ = usual_;
  }

  // A policer drops what is too much with no queue to warn of it. Once the extra loss has lasted
  // too long for an outage or a burst, this gives the rate that got through. If the loss then
  // goes on at that lower rate, it is the link's own.
  std::optional<double> policed_bps(const Stretch& stretch) {
    const double expected = usual_ * stretch.sent_packets;
    if (stretch.lost_packets <= 1.25 * expected) {
      on_trial_ *= 0.8;
      return forget(), std::nullopt;
    }
    if (run_.stretches++ == 0) return std::nullopt;  // the loss began somewhere within it
    run_.expected += expected;
    run_.sent += stretch.sent_packets;
    run_.lost += stretch.lost_packets;
    run_.bits += stretch.arrived_bits;
    run_.seconds += stretch.arriving_s;
    if (run_.stretches < 3 || run_.lost <= run_.expected + 2 * allowance(run_.expected)) {
      return std::nullopt;
    }
    const Run run = std::exchange(run_, {});
    const double loss = run.lost / run.sent;
    if (loss > 0.5 * on_trial_ && loss < 2 * on_trial_ && loss < 0.8) {
      usual_ = accepted_ = loss;
      on_trial_ = 0;
      return std::nullopt;
    }
    usual_ = accepted_;
    on_trial_ = loss;
    return run.bits / run.seconds / (1 - accepted_);
  }

  void forget() { run_ = {}; }

 private:
  static constexpr double kLearningPackets = 500;
  static constexpr double kReorderingMemoryS = 10;

  [[nodiscard]] double allowance(double expected) const {
    return 3 * std::sqrt(expected) + 0.5 + 2 * reordered_;
  }

  struct Run {
    unsigned stretches;
    double expected, sent, lost, bits, seconds;
  };

  double usual_ = 0.01;
  double accepted_ = 0;   // as it stood before the rate rose
  double reordered_ = 0;  // the most packets that have lately strayed from one stretch
  double on_trial_ = 0;   // the loss that was last blamed on a policer; it fades once that ends
  Run run_{};
};

}  // namespace burette::finder
