// One end's books of the reports that it trades. It writes each, judges those that come, and turns
// the peer's echoes into what happened to this end's traffic in between.
#pragma once

#include <array>
#include <optional>

#include "gateway/finder/rate_finder.hpp"
#include "gateway/reports.hpp"
#include "lib/stages/stage.hpp"

namespace burette::host {

class Exchange {
 public:
  struct Hearing {
    bool is_believed;
    std::optional<finder::Echo> echo;  // if it is newer than the last
  };

  // A random first serial keeps someone who cannot see the reports from answering them.
  explicit Exchange(std::uint32_t first_serial) : serial_(first_serial) {}

  // Every packet on the link, reports too, with the bytes that the other end will count for it.
  void count_sent(std::size_t bytes) { sent_.add(bytes); }
  void count_received(std::size_t bytes) { received_.add(bytes); }

  Report write(const Wishes& wishes, bool is_long, Nanos now_ns);
  // Takes any report. The peer echoes our serials, so one that does not is not believed.
  Hearing hear(const Report& report, Nanos now_ns);
  // Its counts and its clock start afresh.
  void forget_peer() { last_echo_.reset(); }

  void add_counters(codec::GovernorCounters& counters) const;

 private:
  static constexpr std::uint32_t kRemembered = finder::RateFinder::kMarks;

  struct Tally {
    std::uint32_t packets, bytes;  // they wrap

    void add(std::size_t more_bytes) {
      ++packets;
      bytes += static_cast<std::uint32_t>(more_bytes);
    }
  };

  struct Written {
    Nanos time_ns;
    Tally sent;
    std::uint32_t pauses;  // so far
  };

  struct Echoed {
    Written written;
    Report report;
    double round_trip_s;
  };

  finder::Echo read_echo(const Report& report, Nanos now_ns);

  Tally sent_{};
  Tally received_{};

  std::uint32_t serial_;
  std::uint32_t unanswered_ = 0;
  std::array<Written, kRemembered> written_{};
  std::optional<Echoed> last_echo_;

  std::uint32_t heard_serial_ = 0;
  Tally heard_after_{};
  Nanos heard_ns_ = 0;
  Nanos wary_until_ns_ = 0;

  std::uint64_t sent_reports_ = 0;
  std::uint64_t heard_reports_ = 0;
  std::uint64_t refused_reports_ = 0;
};

}  // namespace burette::host
