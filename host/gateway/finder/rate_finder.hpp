// Finds the rate of the link toward the peer, and plans how fast to send so that the modem's queue
// stays short. docs/internals/rate.md has the reasons. It does no I/O, and allocates nothing.
//
// Each report that this end sends is a mark in its traffic, whose arrival the peer echoes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "gateway/finder/capacity_gauge.hpp"
#include "gateway/finder/overflow_gauge.hpp"
#include "gateway/finder/queue_gauge.hpp"

namespace burette::finder {

// The peer's word on one mark, and on the traffic since the one that it echoed before.
struct Echo {
  std::uint32_t marks_back;  // 0 is the latest
  double round_trip_s;
  bool follows;  // otherwise it is the first, or the peer has restarted, and the rest is void
  double arriving_s;
  double sent_packets;
  double lost_packets;
  double arrived_share;  // of the bytes
};

// Until the next mark: one rate, and at the end perhaps a pulse at another.
struct Plan {
  double rate_bps;
  double pulse_s;
  double pulse_bps;
};

class RateFinder {
 public:
  static constexpr std::uint32_t kMarks = 1024;

  // Without `known_bps` it starts low.
  void start(std::optional<double> known_bps, double ceiling_bps);
  // What it has found stays, unless the old ceiling was all that held the rate down.
  void change(std::optional<double> known_bps, double ceiling_bps);
  // It then only tells overflow from loss, for a sender that keeps to this rate.
  void pin(double rate_bps);

  // `sent_bits` counts all that has been put on the link.
  void mark(double now_s, double sent_bits);
  void begin_pulse(double now_s, double sent_bits);
  // Whether the traffic met a queue in the modem, beyond the one that is kept there on purpose.
  bool hear(const Echo& echo, double now_s);
  Plan plan(double now_s, double interval_s);

  [[nodiscard]] double link_bps() const { return capacity_.link_bps(); }
  [[nodiscard]] double queue_s() const { return queue_.queue_s(); }
  // With next to no queue.
  [[nodiscard]] double round_trip_s() const { return round_trip_s_; }

 private:
  static constexpr double kAmpleBits = 1e12;

  struct Mark {
    double time_s, sent_bits;
    double pulse_began_s, pulse_began_bits;
    bool has_pulse, pulse_met_ceiling;
  };

  [[nodiscard]] Stretch stretch_to(const Mark& end, const Echo& echo) const;
  [[nodiscard]] double noise_s() const { return queue_.noise_s(link_bps()); }
  [[nodiscard]] double wanted_queue_s() const;
  [[nodiscard]] double forecast_queue_s() const;
  [[nodiscard]] double room_s() const;
  void watch_for_policer(const Stretch& stretch, bool was_busy, double now_s);
  void plan_dip(double now_s, double queue_s);
  void plan_pulse(Plan& plan, double now_s, double interval_s);

  OverflowGauge overflow_;
  QueueGauge queue_;
  CapacityGauge capacity_;

  std::array<Mark, kMarks> marks_{};
  Mark next_mark_{};
  std::uint64_t mark_count_ = 0;
  std::uint64_t echoed_ = 0;  // the number of a mark, from 1
  double heard_s_ = 0;
  double round_trip_s_ = 0.25;
  bool is_pinned_ = false;
  std::optional<double> full_queue_bits_;  // while the modem overflows
  double room_bits_ = kAmpleBits;          // in the modem's queue; it grows until it is met again

  double next_pulse_s_ = 0;
  double next_dip_s_ = 0;
  double between_dips_s_ = 0;  // short at first, since the first mark may have met a queue
  double hidden_s_ = 0;        // of queue that has come to light since the last dip
  double dip_s_ = 0;           // of the link's time, still to be left unused
};

}  // namespace burette::finder
