#include "gateway/finder/overflow_gauge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace burette::finder {
namespace {

constexpr double kLearningPackets = 500;
constexpr double kReorderingMemoryS = 10;
constexpr double kHeavyLoss = 0.08;
constexpr double kMostUsualLoss = 0.8;
// An outage or a burst can end one stretch and begin the next.
constexpr unsigned kLastingStretches = 3;
constexpr double kTrialLosses = 20;

}  // namespace

void OverflowGauge::Run::add(const Stretch& stretch) {
  sent += stretch.sent_packets;
  lost += stretch.lost_packets;
  bits += stretch.arrived_bits;
  seconds += stretch.arriving_s;
}

void OverflowGauge::judge(Stretch& stretch) {
  const double expected = usual_ * stretch.sent_packets;
  stretch.lost_more = stretch.lost_packets > expected + allowance(expected);
  stretch.excess_bits = std::max(stretch.sent_bits - stretch.arrived_bits / (1 - usual_), 0.0);
  stretch.carried_bits = stretch.sent_bits - (stretch.lost_more ? stretch.excess_bits : 0);
  reordered_ = std::max(reordered_ * std::exp(-stretch.sending_s / kReorderingMemoryS),
                        std::min(-stretch.lost_packets, stretch.sent_packets / 2));
}

void OverflowGauge::learn(const Stretch& stretch) {
  const double loss = stretch.lost_packets / stretch.sent_packets;
  if (2 * loss >= 1 + usual_) return;  // an outage
  const double weight = std::min(stretch.sent_packets / kLearningPackets, 0.25);
  const double most = std::clamp(1.25 * accepted_, kHeavyLoss, kMostUsualLoss);
  usual_ = std::clamp(usual_ + weight * (loss - usual_), 0.0, most);
  accepted_ -= std::max(accepted_ - 1.5 * usual_, 0.0) * weight / 8;
}

OverflowGauge::Verdict OverflowGauge::look_for_policer(const Stretch& stretch) {
  if (trial_) return {std::nullopt, acquits(*trial_, stretch)};
  const double heavy = std::max(1.25 * usual_, kHeavyLoss);
  if (stretch.lost_packets <= heavy * stretch.sent_packets) return forget(), Verdict{};
  if (run_.stretches++ != 0) run_.add(stretch);  // the loss began somewhere within the first
  const double expected = usual_ * run_.sent;
  if (run_.stretches < kLastingStretches || run_.lost <= expected + 2 * allowance(expected)) {
    return {};
  }
  const Run run = std::exchange(run_, {});
  trial_ = {run.lost / run.sent, run.bits / run.seconds, {}};
  return {trial_->policed_bps, false};
}

bool OverflowGauge::acquits(Trial& trial, const Stretch& stretch) {
  Run& since = trial.since;
  since.add(stretch);
  if (since.sent * trial.blamed_loss < kTrialLosses || ++since.stretches < kLastingStretches) {
    return false;
  }
  const double loss = since.lost / since.sent;
  const double sent_bps = since.bits / since.seconds / std::max(1 - loss, 0.01);
  const bool was_slower = sent_bps < trial.policed_bps * (1 + trial.blamed_loss / 2);
  const bool is_own = 3 * loss > trial.blamed_loss && was_slower;
  if (is_own) accepted_ = std::min(loss, kMostUsualLoss);
  usual_ = is_own ? accepted_ : std::min(usual_, loss);
  trial_.reset();
  return is_own;
}

double OverflowGauge::allowance(double expected) const {
  return 3 * std::sqrt(expected) + 0.5 + 2 * reordered_;
}

}  // namespace burette::finder
