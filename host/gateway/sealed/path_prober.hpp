// Finds the longest datagram that reaches the peer, with no help from ICMP, after RFC 8899.
//
// A keepalive asks what the longest was that has arrived since the last question. So traffic itself
// confirms the size, and probes are sent only in doubt. The answer comes behind what was asked
// about, so no timer must guess the round trip, and an outage does not pass for a narrow path.
#pragma once

#include <algorithm>

#include "gateway/sealed/note.hpp"
#include "lib/stages/stage.hpp"

namespace burette::tunnel {

// All sizes are of UDP payload.
class PathProber {
 public:
  explicit PathProber(std::size_t ceiling_bytes);

  // What the settings and the kernel allow.
  void set_ceiling(std::size_t bytes);
  // A new peer. One that does not answer questions gets the ceiling.
  void meet(bool peer_answers);
  void doubt();

  // Of datagrams that cross whole.
  void count_sent(std::size_t bytes) { longest_sent_ = std::max(longest_sent_, bytes); }
  void count_opened(std::size_t bytes) { longest_opened_ = std::max(longest_opened_, bytes); }

  void hear(const Note& note);
  // Fills in its part of the note. Returns the size of a probe to send ahead of it, or 0.
  std::size_t write(Note& note, host::Nanos now_ns);

  [[nodiscard]] bool awaits_answer() const { return asked_bytes_ != 0; }
  // The outcome of the last search, which stands until the next has ended.
  [[nodiscard]] std::size_t found_bytes() const { return found_; }
  // What is believed to cross just now.
  [[nodiscard]] std::size_t safe_bytes() const { return low_; }

 private:
  void judge(std::size_t arrived_bytes, host::Nanos now_ns);
  void search(std::size_t high, std::size_t first_trial);
  void settle(std::size_t bytes);

  bool peer_answers_ = false;
  std::size_t ceiling_, found_, low_, high_;
  std::size_t trial_ = 0;
  unsigned failures_ = 0;
  host::Nanos raise_ns_ = 0;

  std::size_t longest_sent_ = 0;
  std::size_t asked_bytes_ = 0;
  std::uint8_t question_ = 0;
  std::optional<std::size_t> answer_;

  std::size_t longest_opened_ = 0;
  std::uint8_t peers_question_ = 0;
  std::uint16_t own_answer_ = 0;
};

}  // namespace burette::tunnel
