// Tells the loss that a link always has from loss that comes of sending too much.
//
// A policer drops what is too much, with no queue to warn of it. So heavy, lasting loss is first
// blamed on the rate. If it goes on at the rate that got through, it is the link's own.
#pragma once

#include <optional>

#include "gateway/finder/stretch.hpp"

namespace burette::finder {

class OverflowGauge {
 public:
  struct Verdict {
    std::optional<double> policed_bps;  // a trial begins, at the rate that got through
    bool is_acquitted;                  // it has ended, and the rate was not to blame
  };

  [[nodiscard]] double usual_loss() const { return usual_; }

  // Meanwhile the rate should stay as it is.
  [[nodiscard]] bool is_on_trial() const { return trial_.has_value(); }

  // A packet that is lost at random has had its time on the link. One that overflows has not.
  void judge(Stretch& stretch);
  // From a stretch that met no queue, not even a shallow one. Only a trial can make a heavy loss
  // usual.
  void learn(const Stretch& stretch);

  // From each stretch in which the link was not busy. Call `forget` for any other.
  Verdict look_for_policer(const Stretch& stretch);
  void forget() { run_ = {}; }

 private:
  struct Run {
    unsigned stretches;
    double sent, lost, bits, seconds;

    void add(const Stretch& stretch);
  };

  struct Trial {
    double blamed_loss;
    double policed_bps;
    Run since;
  };

  [[nodiscard]] double allowance(double expected) const;
  bool acquits(Trial& trial, const Stretch& stretch);

  double usual_ = 0.01;
  double accepted_ = 0;   // by the last trial; it fades
  double reordered_ = 0;  // the most packets that have lately strayed from one stretch
  Run run_{};             // of stretches with extra loss
  std::optional<Trial> trial_;
};

}  // namespace burette::finder
