// Estimates the link's rate. While the modem has a queue, what arrives is that rate. While it has
// none, what arrives is only a lower bound, and a pulse gives a better one.
#pragma once

#include <array>
#include <cstdint>

#include "gateway/finder/queue_gauge.hpp"

namespace burette::finder {

class CapacityGauge {
 public:
  // With `is_known`, the link is taken to have had this rate, and may be tried at it again at once.
  void start(double link_bps, double ceiling_bps, bool is_known);
  void set_ceiling(double ceiling_bps);

  // True if the link was busy throughout the stretch.
  bool add(const Stretch& stretch, const QueueReading& queue, double usual_loss, double now_s);
  void take_policed(double policed_bps, double round_trip_s, double now_s);
  void undo_policed();

  [[nodiscard]] double link_bps() const { return link_bps_; }
  [[nodiscard]] double ceiling_bps() const { return ceiling_bps_; }
  [[nodiscard]] QueueGauge::Rates rates() const { return {link_bps_, recent_bps_, verified_bps_}; }
  // Whether the last pulse found room, and when the next may go.
  [[nodiscard]] bool is_gaining() const { return is_gaining_; }
  [[nodiscard]] double pulses_from_s() const { return pulses_from_s_; }
  // Whether the stretch began before a policer's rate was taken up.
  [[nodiscard]] bool is_outdated(const Stretch& stretch) const {
    return stretch.end_s - stretch.sending_s <= policed_s_;
  }

 private:
  static constexpr unsigned kSpans = 64;

  struct Span {
    double carried_bits, arrived_bits, sending_s, arriving_s;
    bool is_busy;
  };

  [[nodiscard]] const Span& newest(unsigned back) const {
    return spans_[(span_count_ - 1 - back) % kSpans];
  }
  [[nodiscard]] bool was_busy(const Stretch& stretch, const QueueReading& queue) const;
  [[nodiscard]] double busy_bps(double noise_s) const;
  [[nodiscard]] double idle_bps(double pulse_bps, double noise_s, double usual_loss) const;
  void judge_pulse(double pulse_bps);
  void settle(bool did_harm, double round_trip_s, double now_s);
  void hold_pulses(double round_trip_s, double now_s);
  void set_link(double link_bps);

  double link_bps_ = 0;
  double ceiling_bps_ = 0;
  double recent_bps_ = 0;
  double verified_bps_ = 0;
  double known_bps_ = 0;    // the most that a busy link has carried; it fades
  double settled_bps_ = 0;  // the last that a busy link has carried
  double peak_bps_ = 0;     // that has been ventured with no queue to go by; it fades

  bool is_gaining_ = true;
  double patience_s_ = 0;
  double pulses_from_s_ = 0;
  double policed_s_ = -1;
  double unpoliced_bps_ = 0;

  std::array<Span, kSpans> spans_{};
  std::uint64_t span_count_ = kSpans;
};

}  // namespace burette::finder
