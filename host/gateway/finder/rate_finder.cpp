#include "gateway/finder/rate_finder.hpp"

#include <algorithm>
#include <utility>

namespace burette::finder {
namespace {

constexpr double kFirstBps = 4e6;
// Of the link's rate, while a queue drains or fills. The least leaves room for calls.
constexpr double kLeastShare = 0.125;
constexpr double kMostShare = 1.5;
constexpr double kLongestWantedS = 0.015;
constexpr double kLongestDipS = 0.2;
constexpr double kRoomS = 30;
constexpr double kShortestPulseS = 0.008;
constexpr double kLongestPulseS = 0.02;

}  // namespace

void RateFinder::start(std::optional<double> known_bps, double ceiling_bps) {
  capacity_.start(known_bps.value_or(kFirstBps), ceiling_bps, known_bps.has_value());
  dip_s_ = 0;
  is_pinned_ = false;
}

void RateFinder::change(std::optional<double> known_bps, double ceiling_bps) {
  const bool was_held_down = link_bps() >= capacity_.ceiling_bps();
  if (link_bps() == 0 || (was_held_down && known_bps)) return start(known_bps, ceiling_bps);
  capacity_.set_ceiling(ceiling_bps);
  is_pinned_ = false;
}

void RateFinder::pin(double rate_bps) {
  start(rate_bps, rate_bps);
  is_pinned_ = true;
}

void RateFinder::mark(double now_s, double sent_bits) {
  Mark& mark = marks_[++mark_count_ % kMarks] = std::exchange(next_mark_, {});
  mark.time_s = now_s;
  mark.sent_bits = sent_bits;
}

void RateFinder::begin_pulse(double now_s, double sent_bits) {
  next_mark_.has_pulse = true;
  next_mark_.pulse_began_s = now_s;
  next_mark_.pulse_began_bits = sent_bits;
}

bool RateFinder::hear(const Echo& echo, double now_s) {
  const std::uint64_t number = mark_count_ - echo.marks_back;
  if (echo.marks_back >= std::min<std::uint64_t>(mark_count_ - echoed_, kMarks)) return false;
  const bool follows = echo.follows && echoed_ != 0 && mark_count_ - echoed_ < kMarks;
  Stretch stretch = stretch_to(marks_[number % kMarks], echo);
  round_trip_s_ = echoed_ == 0 ? echo.round_trip_s
                               : std::min(echo.round_trip_s,
                                          round_trip_s_ + (echo.round_trip_s - round_trip_s_) / 64);
  echoed_ = number;
  heard_s_ = now_s;
  if (!follows || stretch.sending_s <= 0) return false;

  overflow_.judge(stretch);
  const QueueReading queue = queue_.add(stretch, capacity_.rates());
  const bool was_busy = capacity_.add(stretch, queue, overflow_.usual_loss(), now_s);
  watch_for_policer(stretch, was_busy, now_s);

  hidden_s_ = std::max(hidden_s_ - stretch.sending_s / 100, 0.0) + queue.hidden_s;
  const double longest_s = std::max(queue.before_s, queue.after_s);
  const bool is_policed = capacity_.is_outdated(stretch);
  full_queue_bits_ = queue.overflowed ? std::optional(longest_s * link_bps()) : std::nullopt;
  const bool is_queued = !queue.wrote_off && longest_s > wanted_queue_s() + queue.noise_s + 0.008;
  if (longest_s <= 1.5 * queue.noise_s && !is_policed) overflow_.learn(stretch);
  if (queue.met_limit) room_bits_ = queue.after_s * link_bps();
  room_bits_ = std::min(room_bits_ * (1 + stretch.sending_s / kRoomS), kAmpleBits);
  const bool is_full = queue.met_limit || (queue.overflowed && 2 * longest_s > room_s());
  // Where the rate leaps about, the queue can fill and drain between two marks.
  const bool was_full =
      queue.drowning_s > 0 && stretch.lost_more && 10 * stretch.excess_bits > stretch.sent_bits;
  return is_queued || is_full || was_full || (stretch.lost_more && is_policed);
}

// A trickle of traffic meets no policer.
void RateFinder::watch_for_policer(const Stretch& stretch, bool was_busy, double now_s) {
  const bool is_light = 4 * stretch.sent_bits < link_bps() * stretch.sending_s;
  if (is_pinned_ || was_busy || capacity_.is_outdated(stretch) ||
      (is_light && !overflow_.is_on_trial())) {
    return overflow_.forget();
  }
  const OverflowGauge::Verdict verdict = overflow_.look_for_policer(stretch);
  if (verdict.policed_bps) capacity_.take_policed(*verdict.policed_bps, round_trip_s_, now_s);
  if (verdict.is_acquitted) capacity_.undo_policed();
}

Stretch RateFinder::stretch_to(const Mark& end, const Echo& echo) const {
  const Mark& start = marks_[echoed_ % kMarks];
  Stretch stretch{};
  stretch.end_s = end.time_s;
  stretch.sending_s = end.time_s - start.time_s;
  stretch.arriving_s = std::max(echo.arriving_s, 1e-6);
  stretch.round_trip_s = echo.round_trip_s;
  stretch.sent_bits = end.sent_bits - start.sent_bits;
  stretch.arrived_bits = stretch.sent_bits * echo.arrived_share;
  stretch.sent_packets = echo.sent_packets;
  stretch.lost_packets = echo.lost_packets;
  if (end.has_pulse) {
    stretch.pulse_s = end.time_s - end.pulse_began_s;
    stretch.pulse_bits = end.sent_bits - end.pulse_began_bits;
    stretch.pulse_met_ceiling = end.pulse_met_ceiling;
  }
  return stretch;
}

// A link whose rate shakes needs something waiting, or it idles whenever it speeds up.
double RateFinder::wanted_queue_s() const {
  const double packet_s = kPacketBits / link_bps();
  return std::min({1.25 * noise_s(), std::max(kLongestWantedS, packet_s), room_s() / 4});
}

double RateFinder::room_s() const { return std::max(room_bits_, 4 * kPacketBits) / link_bps(); }

// An echo is a round trip old. What has been sent since then is known, and is played on from it.
double RateFinder::forecast_queue_s() const {
  double bits = queue_.queue_s() * link_bps();
  for (std::uint64_t number = echoed_ + 1; number <= mark_count_; ++number) {
    const Mark &from = marks_[(number - 1) % kMarks], &to = marks_[number % kMarks];
    bits += to.sent_bits - from.sent_bits - link_bps() * (to.time_s - from.time_s);
    bits = std::max(std::min(bits, full_queue_bits_.value_or(bits)), 0.0);
  }
  return bits / link_bps();
}

Plan RateFinder::plan(double now_s, double interval_s) {
  const double link = link_bps(), ceiling = capacity_.ceiling_bps();
  const bool is_deaf = echoed_ == 0 || mark_count_ - echoed_ >= kMarks ||
                       now_s - heard_s_ > std::max(round_trip_s_, 1.0);
  const bool tries_policer = overflow_.is_on_trial() && queue_.queue_s() <= 2 * noise_s();
  if (is_deaf || tries_policer) return {link, 0, 0};

  const double queue_s = forecast_queue_s(), wanted_s = wanted_queue_s();
  const double excess_s = queue_s - wanted_s - noise_s();
  if (link >= ceiling && excess_s < 0.003) return {link, 0, 0};
  const bool may_probe = link < ceiling && excess_s < 0;
  if (may_probe && (now_s >= next_dip_s_ || hidden_s_ > noise_s())) plan_dip(now_s, queue_s);
  if (dip_s_ > 0) {
    const double unused_s = std::min(dip_s_, (1 - kLeastShare) * interval_s);
    dip_s_ -= unused_s;
    return {link * (1 - unused_s / interval_s), 0, 0};
  }

  const double share = 1 + (wanted_s - queue_s) / interval_s;
  Plan plan{std::min(link * std::clamp(share, kLeastShare, kMostShare), ceiling), 0, 0};
  const double pulse_s = std::max(next_pulse_s_, capacity_.pulses_from_s());
  if (may_probe && now_s >= pulse_s) {
    plan_pulse(plan, now_s, interval_s);
  }
  return plan;
}

// Now and then the queue is let run dry, which shows the delay of the bare path. If that turns out
// less than was thought, there may be more queue yet, and a deeper dip follows at once.
void RateFinder::plan_dip(double now_s, double queue_s) {
  const double idle_s = queue_.trial_s(link_bps());
  if (hidden_s_ > noise_s()) between_dips_s_ = 0;
  dip_s_ = queue_s + idle_s + std::min(2 * std::exchange(hidden_s_, 0), kLongestDipS);
  between_dips_s_ = std::clamp(2 * between_dips_s_, 0.25, std::clamp(400 * idle_s, 1.0, 5.0));
  next_dip_s_ = now_s + between_dips_s_;
}

// It adds `extra_s` to the queue if the link has no more room, and the next interval takes it back.
void RateFinder::plan_pulse(Plan& plan, double now_s, double interval_s) {
  const double link = link_bps(), ceiling = capacity_.ceiling_bps();
  const double longest_s = std::max(kLongestPulseS, 1.5 * kPacketBits / link);
  const double extra_s =
      std::min(std::clamp(2 * noise_s(), kShortestPulseS, longest_s), room_s() / 2);
  plan.rate_bps = std::min(plan.rate_bps, link);
  plan.pulse_bps = std::min(link * (1 + extra_s / std::min(extra_s, interval_s)), ceiling);
  plan.pulse_s = std::min(extra_s * link / (plan.pulse_bps - link), interval_s);
  next_mark_.pulse_met_ceiling = plan.pulse_bps == ceiling;
  const double resting_s = std::clamp(40 * extra_s, 0.2, std::max(0.2, 2 * round_trip_s_));
  next_pulse_s_ = now_s + (capacity_.is_gaining() ? 0.1 : resting_s);
}

}  // namespace burette::finder
