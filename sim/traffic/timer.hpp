// Calls back at a time, or at intervals. It waits its turn in the poller like any socket.
#pragma once

#include <sys/timerfd.h>

#include <functional>

#include "traffic/poller.hpp"

namespace burette::traffic {

class Timer final : public Watcher {
 public:
  Timer(Poller& poller, std::function<void()> action) : action_(std::move(action)) {
    poller.watch(timer_.get(), EPOLLIN, *this);
  }

  void start(std::uint64_t at_ns, std::uint64_t interval_ns = 0) {
    const itimerspec times{to_timespec(interval_ns), to_timespec(at_ns)};
    check(timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &times, nullptr), "cannot set a timer");
  }

 private:
  void on_ready() override {
    std::uint64_t expirations = 0;
    if (read(timer_.get(), &expirations, sizeof expirations) > 0) action_();
  }

  Descriptor timer_{
      check(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "cannot create a timer")};
  std::function<void()> action_;
};

}  // namespace burette::traffic
