// The reports that two gateways trade, as docs/reference/wire-format.md has them.
#pragma once

#include <array>
#include <optional>

#include "kernels/wire.hpp"
#include "lib/packets/headers.hpp"
#include "native/codec.hpp"

namespace burette::host {

// What an adaptive end asks of its peer.
struct Wishes {
  std::uint32_t wait_us;  // 0 from an end that only answers
  std::uint32_t pace_kbps;
  std::uint32_t wanted_interval_us;  // between the peer's reports
  std::uint32_t least_interval_us;   // between its own
};

struct Report {
  std::uint32_t serial;
  std::uint32_t echoed_serial;
  std::uint32_t echoed_packets;  // received before that report
  std::uint32_t echoed_bytes;
  std::uint32_t echo_clock_us;  // when it was heard
  std::uint32_t echo_held_us;
  Wishes wishes;
  bool is_long;  // a short one has no bytes and no intervals
};

inline constexpr std::size_t kShortReportBytes = codec::kHeaderBytes + 28;
inline constexpr std::size_t kLongReportBytes = codec::kHeaderBytes + 40;
inline constexpr std::uint32_t kUsualIntervalUs = 100'000;

// It has the codec's headroom.
class ReportPacket {
 public:
  // The number is for the header, where it must not repeat under a key.
  ReportPacket(const Report& report, std::uint32_t number)
      : size_(report.is_long ? kLongReportBytes : kShortReportBytes) {
    std::uint8_t* at = bytes().data();
    at[0] = codec::kControlKind;
    at[1] = codec::kReport;
    const Wishes& wishes = report.wishes;
    for (const std::uint32_t word :
         {codec::make_tag(0, number), report.serial, report.echoed_serial, report.echoed_packets,
          report.echo_clock_us, report.echo_held_us, wishes.wait_us, wishes.pace_kbps,
          report.echoed_bytes, wishes.wanted_interval_us, wishes.least_interval_us}) {
      store32(at += 4, word);
    }
  }

  std::span<std::uint8_t> bytes() {
    return std::span(buffer_).subspan(codec::kHeadroomBytes, size_);
  }

 private:
  std::size_t size_;
  std::array<std::uint8_t, codec::kHeadroomBytes + kLongReportBytes> buffer_{};
};

// Later versions may add words at the end.
inline std::optional<Report> read_report(std::span<const std::uint8_t> packet) {
  if (packet.size() < kShortReportBytes || packet[0] != codec::kControlKind ||
      packet[1] != codec::kReport) {
    return std::nullopt;
  }
  const auto word = [&](std::size_t index) {
    return load32(&packet[codec::kHeaderBytes + 4 * index]);
  };
  const bool is_long = packet.size() >= kLongReportBytes;
  const Wishes wishes{word(5), word(6), is_long ? word(8) : kUsualIntervalUs,
                      is_long ? word(9) : kUsualIntervalUs};
  return Report{word(0), word(1), word(2), is_long ? word(7) : 0,
                word(3), word(4), wishes,  is_long};
}

}  // namespace burette::host
