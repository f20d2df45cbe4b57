#include "gateway/regulator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "registers/registers.hpp"

namespace burette::host {
namespace {

// Pauses are decided at fixed times, so that they do not depend on when the host runs.
constexpr Nanos kStepNs = 2'000'000;
// A longer silence is a stopped process or a new clock, and its reports are not made up.
constexpr Nanos kLongestCatchUpNs = 10'000'000'000;
constexpr Nanos kLongestEchoNs = 3'000'000'000;
constexpr Nanos kQuickEnoughNs = 4'000'000;
constexpr double kLeastPaceBps = 1000;
constexpr double kSmoothingS = 0.3;
// Below this share of the link, traffic can neither build a queue nor show more room.
constexpr double kQuietShare = 1.0 / 16;
constexpr double kShortestIntervalS = 0.01;
constexpr double kLongestSteeredIntervalS = 0.05;
constexpr double kBitsForEachReport = 8 * 10'000;  // so that reports take a hundredth of the link
constexpr double kLongestBlindS = 0.25;

double seconds(Nanos time_ns) { return static_cast<double>(time_ns) / 1e9; }
Nanos nanoseconds(double time_s) { return static_cast<Nanos>(time_s * 1e9); }
std::uint32_t microseconds(double time_s) { return static_cast<std::uint32_t>(time_s * 1e6); }

}  // namespace

void Regulator::set(const RegulatorSettings& settings, RtlBlock& titrator, Nanos now_ns) {
  now_ns_ = now_ns;
  RtlBlock* const earlier = std::exchange(titrator_, &titrator);
  if (earlier != &titrator) {
    titrator.connect(*this);
    titrator.advance(now_ns);
    pacer_.take(titrator);
  }
  pacer_.set(settings.ladder, settings.overhead_bytes);
  if (settings.rate != rate_) {
    rate_ = settings.rate;
    const auto given_bps = static_cast<double>(rate_.rate_bps);
    if (is_pinned()) {
      finder_.pin(given_bps);
    } else {
      finder_.change(given_bps == 0 ? std::nullopt : std::optional(given_bps),
                     static_cast<double>(rate_.ceiling_bps));
    }
    smooth_bps_ = link_bps_ = finder_.link_bps();
  }
  follow_link(link_bps_, now_ns);
  pace(link_bps_, now_ns);
  pulse_ns_ = kNever;
  step_ns_ = report_ns_ = now_ns;
  if (earlier == nullptr || earlier == &titrator) return;
  Outlet<Regulator, &Regulator::requeue> handover(*this);
  earlier->connect(handover);
  earlier->write_register(registers::titrator::kPause, 0);
  earlier->advance(now_ns + kDrainNs);
}

void Regulator::requeue(const Frame& frame) { titrator_->accept({frame.bytes, now_ns_}); }

void Regulator::tell(std::uint64_t rate_bps, Nanos now_ns) {
  advance(now_ns);
  follow_link(std::max(static_cast<double>(rate_bps), kLeastPaceBps), now_ns);
  pace(link_bps_, now_ns);
  step_ns_ = now_ns;
}

void Regulator::allow_windows(bool allows, Nanos now_ns) {
  if (governor_.allow_windows(allows)) take_code(now_ns);
}

void Regulator::push(const Frame& frame) {
  take_steps(frame.time_ns);
  titrator_->accept(frame);
}

void Regulator::advance(Nanos now_ns) {
  take_steps(now_ns);
  titrator_->advance(now_ns);
  encoder_.advance(now_ns);
}

// Other steps only hold packets back, and so can be taken late.
Nanos Regulator::next_event_ns() const {
  return std::min({report_ns_, pulse_ns_, pacer_.resume_ns(), titrator_->next_event_ns(),
                   encoder_.next_event_ns()});
}

// The finder listens even to a pinned link, since it tells overflow from loss.
void Regulator::hear(const finder::Echo& echo, Nanos now_ns) {
  echoed_ns_ = now_ns;
  const bool is_queued = finder_.hear(echo, seconds(now_ns));
  governor_.take_round_trip(nanoseconds(echo.round_trip_s));
  if (!echo.follows) return;
  governor_.take_fate(static_cast<std::uint32_t>(echo.sent_packets),
                      static_cast<std::int32_t>(echo.lost_packets), is_queued, now_ns);
}

void Regulator::forgo_until(Nanos time_ns) {
  if (time_ns > next_event_ns() && pacer_.forgo_until(time_ns)) step_ns_ = now_ns_;
}

codec::GovernorCounters Regulator::counters() const {
  codec::GovernorCounters counters = governor_.counters();
  counters.estimated_rate_bps = std::llround(link_bps_);
  counters.modem_queue_us = microseconds(finder_.queue_s());
  const Nanos patience_ns = std::max(kLongestEchoNs, 3000 * counters.estimated_rtt_us);
  if (echoed_ns_ != kNever && now_ns_ > echoed_ns_ + patience_ns) {
    counters.measured_loss_ppm = 1'000'000;
  }
  return counters;
}

void Regulator::accept(const Frame& frame) {
  const Nanos time_ns = std::min(frame.time_ns, now_ns_);
  encoder_.advance(time_ns);
  owner_.release({frame.bytes, time_ns},
                 frame.bytes.size() >= kEthernetHeaderBytes + threshold_bytes_);
  // Only time that the link has just spent idle pays for quicker repair, and only half of it.
  if (time_ns >= hurry_ns_ && pacer_.has_idled() &&
      encoder_.hurry(governor_.quick_step(), time_ns)) {
    pacer_.spend_idle_time();
    hurry_ns_ = time_ns + kQuickEnoughNs;
  }
}

void Regulator::take_steps(Nanos until_ns) {
  now_ns_ = until_ns;
  if (until_ns > report_ns_ + kLongestCatchUpNs) {
    step_ns_ = report_ns_ = until_ns;
    pulse_ns_ = kNever;
  }
  while (step_ns_ <= until_ns) step(step_ns_);
}

void Regulator::step(Nanos now_ns) {
  titrator_->advance(now_ns);
  encoder_.advance(now_ns);
  if (report_ns_ <= now_ns) report(now_ns);
  if (pulse_ns_ <= now_ns) {
    pulse_ns_ = kNever;
    finder_.begin_pulse(seconds(now_ns), pacer_.sent_bits());
    pace(pulse_bps_, now_ns);
  }
  pacer_.keep_up(now_ns);
  const bool is_coding = threshold_bytes_ != codec::kMaxPacketBytes;
  const bool adds_bytes =
      (is_coding || encoder_.next_event_ns() != kNever) && pacer_.resume_ns() == kNever;
  step_ns_ =
      std::min({report_ns_, pulse_ns_, pacer_.resume_ns(), adds_bytes ? now_ns + kStepNs : kNever});
}

void Regulator::report(Nanos now_ns) {
  follow_link(is_pinned() ? link_bps_ : finder_.link_bps(), now_ns);
  const double quiet_bits = kQuietShare * link_bps_ * seconds(now_ns - reported_ns_);
  const bool is_steering = !is_pinned() && pacer_.sent_bits() - reported_bits_ > quiet_bits;
  const Wishes own = wishes(is_steering);
  if (owner_.is_idle(now_ns)) {
    echoed_ns_ = now_ns;
  } else if (owner_.send_report(own, true, now_ns)) {
    finder_.mark(seconds(now_ns), pacer_.sent_bits());
  }
  reported_ns_ = now_ns;
  reported_bits_ = pacer_.sent_bits();
  report_ns_ = now_ns + next_interval_ns(own, is_steering);

  const finder::Plan plan = is_steering
                                ? finder_.plan(seconds(now_ns), seconds(report_ns_ - now_ns))
                                : finder::Plan{link_bps_, 0, 0};
  pace(plan.rate_bps, now_ns);
  // Repair does not pass the titrator, and must not outrun it while the modem's queue drains.
  repair_pace_bps_ = std::llround(std::max(plan.rate_bps, kLeastPaceBps));
  take_code(now_ns);
  pulse_bps_ = plan.pulse_bps;
  pulse_ns_ = plan.pulse_s == 0 ? kNever : report_ns_ - nanoseconds(plan.pulse_s);
}

void Regulator::take_code(Nanos now_ns) {
  codec::EncoderSettings code = governor_.code();
  code.window = governor_.window();
  code.repair_pace_bps = repair_pace_bps_;
  encoder_.change(code, now_ns);
  threshold_bytes_ = code.threshold_bytes;
}

// The queue's sizes and the code follow the trend, not every tremor.
void Regulator::follow_link(double link_bps, Nanos now_ns) {
  const double kept = std::exp(-seconds(now_ns - std::min(followed_ns_, now_ns)) / kSmoothingS);
  smooth_bps_ = link_bps_ + kept * (smooth_bps_ - link_bps_);
  followed_ns_ = now_ns;
  link_bps_ = link_bps;
  pacer_.size_for(std::llround(smooth_bps_));
  governor_.set_rate(std::llround(std::max(smooth_bps_, link_bps_)));
}

Wishes Regulator::wishes(bool is_steering) const {
  // Reports that grew rare could neither correct a low estimate nor let the peer steer.
  const double surest_bps = is_pinned() ? smooth_bps_ : static_cast<double>(rate_.ceiling_bps);
  const bool peer_steers = peers_wishes_.wanted_interval_us < kUsualIntervalUs;
  const double least_s = std::max(std::min(kBitsForEachReport / smooth_bps_, kLongestBlindS),
                                  kBitsForEachReport / surest_bps / (peer_steers ? 5 : 1));
  const double steered_s =
      std::clamp(finder_.round_trip_s() / 8, kShortestIntervalS, kLongestSteeredIntervalS);
  return {governor_.wait_us(), governor_.pace_kbps(),
          is_steering ? microseconds(steered_s) : kUsualIntervalUs, microseconds(least_s)};
}

// Each report echoes only the latest of the other end's, so both ends keep about the same interval.
// Marks at even intervals could keep step with a modem's frames, and hide their jitter.
Nanos Regulator::next_interval_ns(const Wishes& own, bool is_steering) {
  const std::uint32_t wanted_us =
      std::clamp(peers_wishes_.wanted_interval_us, microseconds(kShortestIntervalS),
                 std::max(own.wanted_interval_us, microseconds(kShortestIntervalS)));
  const std::uint32_t peers_least_us =
      std::min(peers_wishes_.least_interval_us,
               is_steering ? microseconds(kLongestBlindS) : kUsualIntervalUs);
  const Nanos interval_ns =
      Nanos{1000} * std::max({wanted_us, peers_least_us, own.least_interval_us});
  if (!is_steering) return interval_ns;
  return interval_ns * (700 + dither_() % 601) / 1000;
}

void Regulator::pace(double rate_bps, Nanos now_ns) {
  pacer_.set_rate(std::llround(std::max(rate_bps, kLeastPaceBps)), now_ns);
}

}  // namespace burette::host
