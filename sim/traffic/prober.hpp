// Measures the round-trip time with small datagrams, from world to island and back. Both ends use
// kernel timestamps, so the time that this process takes to answer does not count.
#pragma once

#include <functional>
#include <vector>

#include "common/system.hpp"
#include "traffic/poller.hpp"

namespace burette::traffic {

class Prober {
 public:
  // Each socket is connected to the other.
  Prober(Poller& poller, Descriptor world, Descriptor island, std::uint64_t interval_ns);

  // The number of the next probe to be sent.
  [[nodiscard]] std::uint64_t sent() const { return sent_; }

  // The number and round-trip time of each probe answered since the last call, in turn.
  std::vector<std::uint64_t> take_answers() { return std::exchange(answers_, {}); }

 private:
  void send_probe();
  void echo();
  void collect();

  Descriptor world_;
  Descriptor island_;
  Descriptor timer_;
  Callback<std::function<void()>> on_timer_{[this] { send_probe(); }};
  Callback<std::function<void()>> on_island_{[this] { echo(); }};
  Callback<std::function<void()>> on_world_{[this] { collect(); }};
  std::uint64_t sent_ = 0;
  std::vector<std::uint64_t> answers_;
};

}  // namespace burette::traffic
