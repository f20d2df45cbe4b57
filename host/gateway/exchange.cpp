#include "gateway/exchange.hpp"

#include <algorithm>
#include <utility>

namespace burette::host {
namespace {

constexpr Nanos kWaryNs = 3'000'000'000;
// Across a longer pause in the reports, the drift of two clocks would pass for delay.
constexpr Nanos kLongestPauseNs = 3'000'000'000;
constexpr std::uint32_t kMostPacketsBetween = 1 << 21;  // whose bytes cannot wrap

}  // namespace

Report Exchange::write(const Wishes& wishes, bool is_long, Nanos now_ns) {
  const Written& last = written_[serial_ % kRemembered];
  const std::uint32_t pauses = last.pauses + (now_ns > last.time_ns + kLongestPauseNs);
  ++sent_reports_;
  written_[++serial_ % kRemembered] = {now_ns, sent_, pauses};
  unanswered_ = std::min(unanswered_ + 1, kRemembered);
  const std::uint64_t held_us = (now_ns - std::min(heard_ns_, now_ns)) / 1000;
  return {serial_,
          heard_serial_,
          heard_after_.packets,
          heard_after_.bytes,
          static_cast<std::uint32_t>(heard_ns_ / 1000),
          static_cast<std::uint32_t>(std::min<std::uint64_t>(held_us, UINT32_MAX)),
          wishes,
          is_long};
}

Exchange::Hearing Exchange::hear(const Report& report, Nanos now_ns) {
  const std::uint32_t back = serial_ - report.echoed_serial;
  if (back < std::min<std::uint64_t>(sent_reports_, kRemembered)) {
    wary_until_ns_ = now_ns + kWaryNs;
  } else if (now_ns < wary_until_ns_) {
    ++refused_reports_;
    return {false, std::nullopt};
  }
  ++heard_reports_;
  heard_serial_ = report.serial;
  heard_after_ = received_;
  heard_ns_ = now_ns;
  if (back >= unanswered_ || Nanos{1000} * report.echo_held_us > kLongestPauseNs) {
    return {true, std::nullopt};
  }
  unanswered_ = back;
  return {true, read_echo(report, now_ns)};
}

finder::Echo Exchange::read_echo(const Report& report, Nanos now_ns) {
  const Written& written = written_[report.echoed_serial % kRemembered];
  const Nanos back_ns = written.time_ns + Nanos{1000} * report.echo_held_us;
  finder::Echo echo{};
  echo.marks_back = serial_ - report.echoed_serial;
  echo.round_trip_s = static_cast<double>(now_ns - std::min(back_ns, now_ns)) / 1e9;
  const std::optional<Echoed> last =
      std::exchange(last_echo_, Echoed{written, report, echo.round_trip_s});
  if (!last) return echo;

  const std::uint32_t sent = written.sent.packets - last->written.sent.packets;
  const std::uint32_t received = report.echoed_packets - last->report.echoed_packets;
  const auto arriving_us =
      static_cast<std::int32_t>(report.echo_clock_us - last->report.echo_clock_us);
  // Anything else is a peer that has restarted.
  echo.follows = sent != 0 && sent <= kMostPacketsBetween && received <= 2 * sent + 64;
  if (!echo.follows) return echo;
  // After a pause, only the round trip can tell whether the delay has risen.
  echo.arriving_s = written.pauses == last->written.pauses
                        ? arriving_us / 1e6
                        : static_cast<double>(written.time_ns - last->written.time_ns) / 1e9 +
                              echo.round_trip_s - last->round_trip_s;
  echo.sent_packets = sent;
  echo.lost_packets = static_cast<double>(sent) - received;
  // A full queue drops long packets first, so bytes tell better how much got through.
  const double sent_bytes = std::max(written.sent.bytes - last->written.sent.bytes, 1U);
  echo.arrived_share = report.is_long && last->report.is_long
                           ? (report.echoed_bytes - last->report.echoed_bytes) / sent_bytes
                           : received / echo.sent_packets;
  echo.arrived_share = std::min(echo.arrived_share, 2.0);
  return echo;
}

void Exchange::add_counters(codec::GovernorCounters& counters) const {
  counters.sent_reports = sent_reports_;
  counters.heard_reports = heard_reports_;
  counters.refused_reports = refused_reports_;
}

}  // namespace burette::host
