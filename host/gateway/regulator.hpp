// The sending half of adaptive mode:
//
//   titrator -> encoder -> link
//       ^-- pacer --------'
//
// The titrator comes first, so every packet that the peer misses was lost on the link. At each
// report the regulator takes the rate from the finder and the code from the governor.
#pragma once

#include <random>

#include "gateway/finder/rate_finder.hpp"
#include "gateway/pacer.hpp"
#include "gateway/reports.hpp"
#include "kernels/governor.hpp"
#include "native/codec.hpp"

namespace burette::host {

struct RateSettings {
  std::uint64_t rate_bps;     // to start with; 0 if it is unknown
  std::uint64_t ceiling_bps;  // 0 pins the rate

  bool operator==(const RateSettings&) const = default;
};

struct RegulatorSettings {
  RateSettings rate;
  std::uint32_t overhead_bytes;  // that the link charges beyond what `count_sent` is told
  Ladder ladder;                 // an empty one leaves the titrator's sizes as they are
};

class Regulator final : private FrameSink {
 public:
  // It tells `count_sent` of all that it puts on the link.
  class Owner {
   public:
    virtual ~Owner() = default;
    // Out of the titrator. The encoder would leave it uncoded unless `is_coded`.
    virtual void release(const Frame& frame, bool is_coded) = 0;
    // False if none can be sent.
    virtual bool send_report(const Wishes& wishes, bool is_long, Nanos now_ns) = 0;
    // While it is, no reports are sent or expected.
    [[nodiscard]] virtual bool is_idle(Nanos now_ns) const = 0;
  };

  Regulator(codec::HostEncoder& encoder, Owner& owner) : encoder_(encoder), owner_(owner) {}

  // Before anything else, and at the time of the last `advance` for a change. What an earlier
  // titrator holds joins the new one's queue, and the earlier one must not be used again.
  void set(const RegulatorSettings& settings, RtlBlock& titrator, Nanos now_ns);
  // Moves a pinned rate, as often as need be.
  void tell(std::uint64_t rate_bps, Nanos now_ns);

  void allow_windows(bool allows, Nanos now_ns);

  void push(const Frame& frame);
  void advance(Nanos now_ns);
  [[nodiscard]] Nanos next_event_ns() const;
  // What it has heard takes effect at these instants only.
  [[nodiscard]] Nanos next_report_ns() const { return report_ns_; }

  void hear(const Wishes& wishes) { peers_wishes_ = wishes; }
  void hear(const finder::Echo& echo, Nanos now_ns);

  void count_sent(std::size_t bytes, Nanos time_ns) { pacer_.count_sent(bytes, time_ns); }
  // Gives up the link's time before `time_ns`, in which the host did not run.
  void forgo_until(Nanos time_ns);

  [[nodiscard]] codec::GovernorCounters counters() const;

 private:
  [[nodiscard]] bool is_pinned() const { return rate_.ceiling_bps == 0; }

  void accept(const Frame& frame) override;
  void requeue(const Frame& frame);
  void take_steps(Nanos until_ns);
  void step(Nanos now_ns);
  void report(Nanos now_ns);
  void take_code(Nanos now_ns);
  void follow_link(double link_bps, Nanos now_ns);
  [[nodiscard]] Wishes wishes(bool is_steering) const;
  [[nodiscard]] Nanos next_interval_ns(const Wishes& own, bool is_steering);
  void pace(double rate_bps, Nanos now_ns);

  codec::HostEncoder& encoder_;
  Owner& owner_;
  RtlBlock* titrator_ = nullptr;
  codec::Governor governor_;
  finder::RateFinder finder_;
  Pacer pacer_;

  RateSettings rate_{};
  double link_bps_ = 0;
  double smooth_bps_ = 0;
  Nanos followed_ns_ = 0;
  Wishes peers_wishes_{0, 0, kUsualIntervalUs, kUsualIntervalUs};
  unsigned threshold_bytes_ = 0;
  std::uint64_t repair_pace_bps_ = 0;
  Nanos hurry_ns_ = 0;
  std::minstd_rand dither_;  // the same in every run

  Nanos now_ns_ = 0;
  Nanos step_ns_ = 0;
  Nanos report_ns_ = 0;
  Nanos reported_ns_ = 0;
  double reported_bits_ = 0;
  Nanos echoed_ns_ = kNever;
  Nanos pulse_ns_ = kNever;
  double pulse_bps_ = 0;
};

}  // namespace burette::host
