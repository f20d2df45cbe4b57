// Steps that fall due at exact virtual times, once or in a loop.
#pragma once

#include <vector>

#include "lib/stages/stage.hpp"

namespace burette::host {

template <class Step>
class Schedule {
 public:
  // Offsets never decrease. With a period, none exceeds it, and the steps repeat for ever.
  void add(Nanos offset_ns, const Step& step) { entries_.push_back({offset_ns, step}); }

  void play(Nanos start_ns, Nanos period_ns) {
    start_ns_ = start_ns;
    period_ns_ = period_ns;
    next_ = 0;
  }

  [[nodiscard]] Nanos next_ns() const {
    if (start_ns_ == kNever || next_ == entries_.size()) return kNever;
    return start_ns_ + entries_[next_].offset_ns;
  }

  // Calls `take(step, due_ns)` for each that is due.
  template <class Take>
  void advance(Nanos now_ns, Take take) {
    for (Nanos due_ns = next_ns(); due_ns <= now_ns; due_ns = next_ns()) {
      take(entries_[next_].step, due_ns);
      if (++next_ == entries_.size() && period_ns_ != 0) {
        next_ = 0;
        start_ns_ += period_ns_;
      }
    }
  }

 private:
  struct Entry {
    Nanos offset_ns;
    Step step;
  };

  std::vector<Entry> entries_;
  std::size_t next_ = 0;
  Nanos start_ns_ = kNever;
  Nanos period_ns_ = 0;
};

}  // namespace burette::host
