#include "traffic/prober.hpp"

#include <sys/timerfd.h>

#include <optional>

#include "common/sockets.hpp"

namespace burette::traffic {
namespace {

struct Probe {
  std::uint64_t number;
  std::uint64_t start_ns;  // moved on by the time that the probe spends at the island
};

// Returns the monotonic time of arrival.
std::optional<std::uint64_t> receive(const Descriptor& socket, Probe& probe) {
  iovec data{&probe, sizeof probe};
  alignas(cmsghdr) std::array<char, kTimestampControlBytes> control{};
  msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
  if (recvmsg(socket.get(), &message, MSG_DONTWAIT) != sizeof probe) return {};
  return WallClock().to_monotonic(received_wall_ns(message));
}

}  // namespace

Prober::Prober(Poller& poller, Descriptor world, Descriptor island, std::uint64_t interval_ns)
    : world_(std::move(world)),
      island_(std::move(island)),
      timer_(check(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "cannot create a timer")) {
  set_option(world_, SOL_SOCKET, SO_TIMESTAMPNS, 1);
  set_option(island_, SOL_SOCKET, SO_TIMESTAMPNS, 1);
  const itimerspec period{to_timespec(interval_ns), to_timespec(interval_ns)};
  check(timerfd_settime(timer_.get(), 0, &period, nullptr), "cannot set a timer");
  poller.watch(timer_.get(), EPOLLIN, on_timer_);
  poller.watch(island_.get(), EPOLLIN, on_island_);
  poller.watch(world_.get(), EPOLLIN, on_world_);
}

void Prober::send_probe() {
  std::uint64_t expirations = 0;
  check(read(timer_.get(), &expirations, sizeof expirations), "cannot read a timer");
  const Probe probe{sent_++, monotonic_ns()};
  send(world_.get(), &probe, sizeof probe, MSG_DONTWAIT);
}

void Prober::echo() {
  Probe probe{};
  while (const auto arrival_ns = receive(island_, probe)) {
    probe.start_ns += monotonic_ns() - *arrival_ns;
    send(island_.get(), &probe, sizeof probe, MSG_DONTWAIT);
  }
}

void Prober::collect() {
  Probe probe{};
  while (const auto arrival_ns = receive(world_, probe)) {
    answers_.push_back(probe.number);
    answers_.push_back(*arrival_ns - std::min(*arrival_ns, probe.start_ns));
  }
}

}  // namespace burette::traffic
