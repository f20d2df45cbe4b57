// What a keepalive says between two ends of revision 2, by docs/reference/wire-format.md.
#pragma once

#include "gateway/sealed/noise.hpp"
#include "lib/packets/headers.hpp"

namespace burette::tunnel {

struct Note {
  static constexpr std::size_t kBytes = 5;

  bool rests = true;  // the next is a long while off
  bool is_busy = false;
  bool is_deaf = false;
  bool has_new_key = false;
  std::uint8_t question = 0;  // 0 is none
  std::uint8_t answered = 0;
  std::uint16_t longest_bytes = 0;

  // An idle link pays for every byte, so its usual note is empty. Padding is ignored.
  static Note read(Bytes payload) {
    if (payload.size() < kBytes) return {};
    const auto flag = [&](int bit) { return (payload[0] >> bit & 1) != 0; };
    return {flag(0), flag(1), flag(2), flag(3), payload[1], payload[2], host::load16(&payload[3])};
  }

  // Returns how many of the bytes must be sent.
  std::size_t write(std::uint8_t* payload) const {
    payload[0] = static_cast<std::uint8_t>(rests | is_busy << 1 | is_deaf << 2 | has_new_key << 3);
    payload[1] = question;
    payload[2] = answered;
    host::store16(&payload[3], longest_bytes);
    return rests && !has_new_key ? 0 : kBytes;
  }
};

}  // namespace burette::tunnel
