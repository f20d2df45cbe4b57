#include "gateway/finder/capacity_gauge.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace burette::finder {
namespace {

constexpr double kLeastBps = 32e3;
constexpr double kLongestBusyS = 0.4;
constexpr double kRecentS = 1;
constexpr double kKnownS = 60;
constexpr double kShortestRoundS = 0.05;
constexpr double kLongestRoundS = 0.7;
constexpr double kPeakS = 2;
constexpr double kHarmfulQueueS = 0.02;

// All of a pulse had arrived when the report behind it did. So a late report only lowers this.
double pulse_bound_bps(const Stretch& stretch, const QueueReading& queue) {
  if (stretch.pulse_s == 0 || queue.path_shortened || queue.wrote_off) return 0;
  // Some jitter may have been written off as path, and be missing from the queue.
  const double packet_s = kPacketBits * stretch.sending_s / stretch.sent_bits;
  const double doubt_s = std::max(queue.noise_s / 8, queue.noise_s / 2 - packet_s);
  return (stretch.pulse_bits - stretch.excess_bits) / (stretch.pulse_s + queue.after_s + doubt_s);
}

// Heavy noise drowns a pulse. Then a rate that is in full use, and meets no queue, just creeps up,
// by as much as the noise would hide in a round trip.
double blind_step(const Stretch& stretch, const QueueReading& queue, double link_bps) {
  const bool is_in_use = stretch.sent_bits > 0.85 * link_bps * stretch.sending_s;
  if (!is_in_use || stretch.lost_more || queue.after_s > queue.noise_s) return 0;
  const double round_s = std::max(stretch.round_trip_s, 0.2);
  return queue.drowning_s / round_s * std::min(stretch.sending_s / round_s, 1.0);
}

bool is_near(double a, double b) { return std::abs(a - b) < 0.05 * b; }

}  // namespace

void CapacityGauge::start(double link_bps, double ceiling_bps, bool is_known) {
  *this = {};
  ceiling_bps_ = ceiling_bps;
  set_link(link_bps);
  verified_bps_ = settled_bps_ = link_bps_;
  known_bps_ = is_known ? link_bps_ : 0;
}

void CapacityGauge::set_ceiling(double ceiling_bps) {
  ceiling_bps_ = ceiling_bps;
  set_link(link_bps_);
}

bool CapacityGauge::add(const Stretch& stretch, const QueueReading& queue, double usual_loss,
                        double now_s) {
  peak_bps_ -= std::max(peak_bps_ - link_bps_, 0.0) * std::min(stretch.sending_s / kPeakS, 1.0);
  if (queue.is_verified) verified_bps_ = link_bps_;
  if (queue.wrote_off) set_link(std::max(link_bps_, verified_bps_));
  // A shorter path brings packets faster than the link has carried them.
  const double least_s = std::max(stretch.arriving_s, stretch.sending_s - queue.before_s);
  recent_bps_ = std::max(stretch.carried_bits / (least_s + queue.noise_s),
                         recent_bps_ * std::exp(-stretch.arriving_s / kRecentS));

  const bool is_busy = was_busy(stretch, queue);
  spans_[span_count_++ % kSpans] = {stretch.carried_bits, stretch.arrived_bits, stretch.sending_s,
                                    stretch.arriving_s, is_busy};
  double pulse_bps = pulse_bound_bps(stretch, queue);
  if (stretch.pulse_s != 0 && queue.before_s < 2 * queue.noise_s) judge_pulse(pulse_bps);
  if (is_busy) {
    unpoliced_bps_ = 0;
    set_link(busy_bps(queue.noise_s));
    known_bps_ = std::max(link_bps_, known_bps_ * std::exp(-stretch.arriving_s / kKnownS));
    if (newest(1).is_busy && is_near(link_bps_, stretch.carried_bps())) {
      const bool did_harm = queue.overflowed || queue.after_s > kHarmfulQueueS + 3 * queue.noise_s;
      settle(did_harm, stretch.round_trip_s - queue.after_s, now_s);
    }
  } else if (!is_outdated(stretch)) {
    // Such a pulse is too weak to prove the last few percent.
    const bool was_free = queue.after_s <= queue.noise_s && !stretch.lost_more;
    if (stretch.pulse_met_ceiling && was_free && pulse_bps > 0.9 * link_bps_) {
      pulse_bps = ceiling_bps_;
    }
    // Real traffic has shown more room, so that was no shaper's burst.
    if (link_bps_ > 1.15 * settled_bps_ && queue.after_s <= queue.noise_s) pulses_from_s_ = 0;
    set_link(idle_bps(now_s < pulses_from_s_ ? 0 : pulse_bps, queue.noise_s, usual_loss));
    set_link(link_bps_ * (1 + blind_step(stretch, queue, link_bps_)));
    peak_bps_ = std::max(peak_bps_, link_bps_);
  }
  return is_busy;
}

// The slower it would make the link, the more queue it takes to believe it.
bool CapacityGauge::was_busy(const Stretch& stretch, const QueueReading& queue) const {
  if (queue.seems_idle) return false;
  if (queue.overflowed) return true;
  const double carried_bps = std::max(stretch.carried_bps(), 1.0);
  const bool began_idle = queue.before_s < 2 * queue.noise_s;
  if (began_idle && pulse_bound_bps(stretch, queue) > 1.05 * carried_bps) return false;
  const double sure_s =
      1.5 * queue.noise_s + std::clamp(0.01 * (link_bps_ / carried_bps - 1), 0.0, 0.15);
  const bool has_filled = stretch.rise_s() > queue.noise_s && stretch.pulse_s == 0;
  return queue.after_s > sure_s && (queue.before_s > sure_s || has_filled);
}

// Over the longest time in which the rate can have been steady, given the noise.
double CapacityGauge::busy_bps(double noise_s) const {
  double bits = 0, seconds = 0, bps = link_bps_;
  double least_bps = 0, most_bps = std::numeric_limits<double>::max();
  for (unsigned back = 0; back < kSpans && newest(back).is_busy && seconds < kLongestBusyS;
       ++back) {
    bits += newest(back).carried_bits;
    seconds += newest(back).arriving_s;
    least_bps = std::max(least_bps, bits / (seconds + noise_s));
    if (seconds > noise_s) most_bps = std::min(most_bps, bits / (seconds - noise_s));
    if (least_bps > most_bps) break;
    const double trust = std::min(seconds / (40 * noise_s), 1.0);
    bps = std::clamp(link_bps_ + trust * (bits / seconds - link_bps_), least_bps, most_bps);
  }
  // A stall or a change of path slows one stretch. A slower link slows the next as well.
  const Span& earlier = newest(1);
  const double floor_bps =
      earlier.is_busy ? std::min(earlier.carried_bits / earlier.arriving_s, 0.9 * link_bps_)
                      : link_bps_;
  return std::min(std::max(bps, floor_bps), 1.25 * std::max(link_bps_, recent_bps_));
}

// A shaper's saved-up tokens let any pulse through. So beyond what the link is known to carry, a
// pulse counts for a quarter more at first, and then as far as real traffic has borne it out.
double CapacityGauge::idle_bps(double pulse_bps, double noise_s, double usual_loss) const {
  double bits = 0, sending_s = 0, arriving_s = 0, bps = link_bps_, sustained_bps = 0;
  for (unsigned back = 0; back < kSpans && arriving_s < std::max(0.2, 60 * noise_s); ++back) {
    bits += newest(back).arrived_bits;
    sending_s += newest(back).sending_s;
    arriving_s += newest(back).arriving_s;
    const double bound_bps = bits / std::max(arriving_s + noise_s, sending_s);
    bps = std::max(bps, bound_bps);
    if (arriving_s > 0.03) sustained_bps = std::max(sustained_bps, bound_bps / (1 - usual_loss));
  }
  const double credible_bps = std::max(known_bps_, 2 * sustained_bps - 0.75 * known_bps_);
  return std::max(bps, std::min(pulse_bps, credible_bps));
}

void CapacityGauge::judge_pulse(double pulse_bps) {
  is_gaining_ = pulse_bps > 1.02 * link_bps_;
  if (!is_gaining_) patience_s_ *= 0.9;
}

// A little under it, since saved-up tokens may have let some of that through.
void CapacityGauge::take_policed(double policed_bps, double round_trip_s, double now_s) {
  unpoliced_bps_ = link_bps_;
  set_link(std::clamp(0.9 * policed_bps, link_bps_ / 4, link_bps_));
  verified_bps_ = recent_bps_ = known_bps_ = settled_bps_ = link_bps_;
  peak_bps_ = 0;
  spans_ = {};
  policed_s_ = now_s;
  hold_pulses(round_trip_s, now_s);
}

void CapacityGauge::undo_policed() {
  set_link(std::max(link_bps_, unpoliced_bps_));
  known_bps_ = std::max(known_bps_, link_bps_);
  patience_s_ = pulses_from_s_ = 0;
}

// A rise that fills the modem, and ends at the very rate it began from, was a shaper's burst.
void CapacityGauge::settle(bool did_harm, double round_trip_s, double now_s) {
  if (!is_near(link_bps_, settled_bps_)) {
    patience_s_ = pulses_from_s_ = peak_bps_ = 0;
  } else if (did_harm && peak_bps_ > 1.02 * link_bps_) {
    known_bps_ = link_bps_;
    peak_bps_ = 0;
    hold_pulses(round_trip_s, now_s);
  }
  settled_bps_ = link_bps_;
}

void CapacityGauge::hold_pulses(double round_trip_s, double now_s) {
  const double round_s = std::clamp(round_trip_s, kShortestRoundS, kLongestRoundS);
  patience_s_ = std::clamp(3 * patience_s_, 4 * round_s, 32 * round_s);
  pulses_from_s_ = now_s + patience_s_;
}

void CapacityGauge::set_link(double link_bps) {
  link_bps_ = std::min(std::max(link_bps, kLeastBps), ceiling_bps_);
}

}  // namespace burette::finder
