// Tells how much of a packet's delay is the modem's queue, with two clocks that need not agree.
//
// Every rise in delay counts as queue at first. A true queue shrinks when less is sent than the
// link carries. Delay that does not shrink then is a longer path or a drifting clock, and is
// written off.
#pragma once

#include "gateway/finder/stretch.hpp"

namespace burette::finder {

struct QueueReading {
  double before_s;  // at the start of the stretch
  double after_s;
  double noise_s;
  double drowning_s;  // of the noise, what is too much for a pulse to be seen through
  double hidden_s;    // of queue that has drained, though it had passed for path
  bool overflowed;
  bool met_limit;  // the queue would have grown by what was lost, had that been random loss
  bool path_shortened;
  bool seems_idle;   // the delay has not shrunk as a queue would have
  bool wrote_off;    // and so some of it no longer counts as queue
  bool is_verified;  // the queue is empty, or has shrunk as it should
};

class QueueGauge {
 public:
  struct Rates {
    double link_bps;
    double recent_bps;    // the most that has arrived lately
    double verified_bps;  // of the link, when the queue was last verified
  };

  QueueReading add(const Stretch& stretch, const Rates& rates);

  [[nodiscard]] double queue_s() const { return queue_s_; }
  // How far a delay may be from its forecast by chance: jitter, a modem's frames, a rate that
  // shakes.
  [[nodiscard]] double noise_s(double link_bps) const;
  // The least shortfall, as time on the link, from which it tells a queue from a path.
  [[nodiscard]] double trial_s(double link_bps) const { return 2 * noise_s(link_bps) + 0.002; }

 private:
  void track_noise(const Stretch& stretch, double seen_s, double forecast_s, double noise_s);
  void start_trial(const Rates& rates);

  double queue_s_ = 0;
  double stepped_s_ = 0;    // the part of it that came in jumps
  double last_bps_ = 1;     // that arrived
  double error_s_ = 0.001;  // four in five forecasts are as good as this

  double excess_ = 0;  // the share of recent traffic that was lost beyond the usual
  double trial_bps_ = 1;
  double trial_queue_s_ = 0;
  double shortfall_s_ = 0;
};

}  // namespace burette::finder
