#include "gateway/finder/queue_gauge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace burette::finder {

QueueReading QueueGauge::add(const Stretch& stretch, const Rates& rates) {
  QueueReading reading{};
  const double noise = reading.noise_s = noise_s(rates.link_bps);
  reading.drowning_s = std::max(noise - kPacketBits / rates.link_bps - 0.01, 0.0);
  reading.before_s = queue_s_;
  const double seen_s = queue_s_ + stretch.rise_s();
  const double forecast_s = queue_s_ + stretch.sent_bits / rates.link_bps - stretch.sending_s;
  track_noise(stretch, seen_s, forecast_s, noise);
  reading.hidden_s = std::max(-std::max(seen_s, forecast_s), 0.0);
  reading.path_shortened = seen_s < -noise;
  queue_s_ = std::clamp(seen_s, 0.0, stretch.round_trip_s);
  if (std::abs(stretch.rise_s()) > 2 * noise) stepped_s_ += stretch.rise_s();
  reading.overflowed = stretch.lost_more && std::min(reading.before_s, queue_s_) > noise;
  reading.met_limit = stretch.lost_more && seen_s > noise / 2 &&
                      2 * (forecast_s - seen_s) > stretch.excess_bits / rates.link_bps;

  // A queue that overflows shrinks only once less is sent than gets through.
  const double excess = stretch.excess_bits / std::max(stretch.sent_bits, 1.0);
  excess_ += (std::min(excess, 0.5) - excess_) / 2;
  trial_bps_ = std::min(trial_bps_, rates.link_bps);
  shortfall_s_ += stretch.sending_s - stretch.sent_bits / (trial_bps_ * (1 - excess_));
  const double fall_s = trial_queue_s_ - queue_s_;
  const bool is_full = reading.overflowed && excess_ > 0.15;
  const bool is_empty = queue_s_ <= std::max(noise / 2, kPacketBits / rates.link_bps);
  const bool is_void = is_empty || is_full || fall_s < -noise || shortfall_s_ < 0;
  const bool is_decided = !is_void && shortfall_s_ > trial_s(rates.link_bps);
  const bool is_flat = 8 * std::abs(fall_s) < shortfall_s_ + 2 * noise;
  reading.seems_idle = !is_void && shortfall_s_ > noise && is_flat;
  reading.wrote_off = is_decided && reading.seems_idle;
  reading.is_verified = is_empty || (is_decided && !reading.wrote_off);
  // Not all at once, as the link's rate may just have fallen to what was sent. And not the wait
  // that even an idle link has by chance.
  if (reading.wrote_off) queue_s_ = std::max(queue_s_ - 3 * (shortfall_s_ - fall_s), noise / 2);
  stepped_s_ = std::clamp(stepped_s_, 0.0, queue_s_);
  if (is_void || is_decided) start_trial(rates);
  reading.after_s = queue_s_;
  return reading;
}

// A queue that has crept up may be that of a slower link, whose rate TCP then keeps to. So there
// a shortfall counts from what has been arriving, unless that is a mere trickle.
void QueueGauge::start_trial(const Rates& rates) {
  const bool has_crept = 2 * stepped_s_ <= queue_s_ && rates.recent_bps < 0.9 * rates.link_bps;
  trial_bps_ =
      has_crept ? std::max(0.9 * rates.recent_bps, rates.verified_bps / 8) : rates.link_bps;
  trial_queue_s_ = queue_s_;
  shortfall_s_ = 0;
}

// A wrong estimate of the rate must not pass for noise, or the noise would keep it from being put
// right. So a queue that fails to appear is no miss, and nor is one that the last rate explains.
void QueueGauge::track_noise(const Stretch& stretch, double seen_s, double forecast_s,
                             double noise_s) {
  const double last_bps = std::exchange(last_bps_, std::max(stretch.carried_bps(), 1.0));
  if (seen_s <= noise_s / 4 && forecast_s >= 2 * noise_s) return;
  double error_s = std::abs(seen_s - std::max(forecast_s, 0.0));
  if (std::min(queue_s_, seen_s) > noise_s / 2) {
    error_s = std::min(error_s, 3 * std::abs(stretch.arriving_s - stretch.carried_bits / last_bps));
  }
  // A quantile, so that a stall or a change of path moves it no more than any other miss.
  error_s_ = std::clamp(error_s_ * (error_s > error_s_ ? 1.08 : 0.98), 0.0002, 0.03);
}

double QueueGauge::noise_s(double link_bps) const {
  return std::max(1.5 * error_s_, kPacketBits / link_bps);
}

}  // namespace burette::finder
