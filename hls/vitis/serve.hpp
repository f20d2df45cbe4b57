// One call of a top: takes up any new settings, passes a packet or a tick, and reports.
#pragma once

#include <cstdint>

#include "vitis/framing.hpp"
#include "vitis/tops.hpp"

namespace burette {
namespace vitis {

inline bool is_usable(const codec::EncoderSettings& settings) {
  return in_range(settings, [](const char* /*name*/, unsigned value, unsigned least,
                               unsigned most) { return least <= value && value <= most; });
}

inline bool is_usable(const codec::DecoderSettings& /*settings*/) { return true; }

template <class Kernel, class Settings, class Counters>
void serve(Stream& in, Stream& out, const Settings& registers, std::uint32_t serial,
           Status<Counters>& status, std::uint64_t& next_event_ns) {
  static std::uint32_t serial_in_force = 0;
  static std::uint64_t misframed_packets = 0;
  const Settings settings = registers;  // a port is read once
  const bool is_new = serial != 0 && serial != serial_in_force && is_usable(settings);
  if (is_new) serial_in_force = serial;
  if (serial_in_force == 0) {
    status = {};
    next_event_ns = codec::kNeverNs;
    return;
  }
  static Kernel kernel(settings);
  Sender sender(out);
  Arrival arrival(in.read());
  if (is_new) kernel.change(settings, arrival.time_ns(), sender);
  if (!arrival.feed(kernel, in, sender)) ++misframed_packets;
  status = {serial_in_force, misframed_packets, kernel.counters()};
  next_event_ns = kernel.next_event_ns();
}

}  // namespace vitis
}  // namespace burette
