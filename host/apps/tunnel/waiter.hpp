// Sleeps until a descriptor can be read, or until a time.
//
// ppoll would join every wait queue and start a timer for each sleep, and undo all that while the
// packet that woke it waits. Here both stay in place.
#pragma once

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <array>
#include <bitset>

#include "lib/os/system.hpp"
#include "lib/stages/stage.hpp"

namespace burette::tunnel {

template <std::size_t kCount>
class Waiter {
 public:
  explicit Waiter(const std::array<int, kCount>& descriptors) {
    for (std::size_t index = 0; index < kCount; ++index) watch(descriptors[index], index, EPOLLIN);
    watch(timer_.get(), kCount, EPOLLIN | EPOLLET);  // so that it need not be read
  }

  // Which descriptors are ready. It may return before `wake_ns` with none.
  std::bitset<kCount> wait(host::Nanos wake_ns, host::Nanos now_ns) {
    const bool sleeps = wake_ns > now_ns;
    if (sleeps && (wake_ns < armed_ns_ || armed_ns_ <= now_ns)) {
      const itimerspec due{{}, to_timespec(armed_ns_ = wake_ns)};
      check(timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &due, nullptr), "cannot set a timer");
    }
    std::array<epoll_event, kCount + 1> events;
    const int count = epoll_wait(queue_.get(), events.data(), events.size(), sleeps ? -1 : 0);
    if (count < 0 && errno != EINTR) check(count, "cannot wait");
    std::bitset<kCount> ready;
    for (int at = 0; at < count; ++at) {
      if (events[at].data.u64 < kCount) ready.set(events[at].data.u64);
    }
    return ready;
  }

 private:
  void watch(int descriptor, std::size_t index, std::uint32_t kinds) {
    epoll_event event{kinds, {.u64 = index}};
    check(epoll_ctl(queue_.get(), EPOLL_CTL_ADD, descriptor, &event), "cannot watch a descriptor");
  }

  Descriptor queue_{check(epoll_create1(EPOLL_CLOEXEC), "cannot make a wait queue")};
  Descriptor timer_{check(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "cannot make a timer")};
  host::Nanos armed_ns_ = 0;
};

}  // namespace burette::tunnel
