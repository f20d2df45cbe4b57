// The input is a script for a peer that may say anything in its reports, to a gateway that sends.
// Whatever it says,
//   - a report that is read is written back the same,
//   - the rate stays within its ceiling, and every plan can be carried out,
//   - the code is one that the encoder takes,
//   - and once the peer is honest again, the link's true rate is found.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

#include "gateway/exchange.hpp"
#include "kernels/governor.hpp"

namespace burette::host {
namespace {

constexpr Nanos kMillisecond = 1'000'000;
constexpr double kCeilingBps = 40e6;
constexpr double kTrueBps = 2e6;
constexpr std::size_t kPacketBytes = 1500;

void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", promise);
  std::abort();
}

double seconds(Nanos time_ns) { return static_cast<double>(time_ns) / 1e9; }

class Script {
 public:
  explicit Script(std::span<const std::uint8_t> input) : input_(input) {
    finder_->start(byte() % 2 == 0 ? std::nullopt : std::optional(kCeilingBps), kCeilingBps);
    governor_.set_rate(std::llround(finder_->link_bps()));
    while (!input_.empty()) step();
    require_recovery();
  }

 private:
  std::uint8_t byte() {
    if (input_.empty()) return 0;
    const std::uint8_t taken = input_[0];
    input_ = input_.subspan(1);
    return taken;
  }

  // Of any size, and as often a step back as a step on.
  std::uint32_t amount() {
    const std::uint32_t digits = (byte() ^ 0x80U) - 0x80U;
    return digits << byte() % 25;
  }

  void step() {
    switch (byte() % 6) {
      case 0:
        now_ns_ += (kMillisecond / 8) << byte() % 26;
        return;
      case 1:
        return send(std::size_t{byte()} * byte() / 64, 40 + 6 * std::size_t{byte()});
      case 2:
        return void(mark(10 * kMillisecond * (1 + byte() % 25)));
      case 3: {
        const std::size_t size = byte() % 64;
        const auto bytes = input_.first(std::min(size, input_.size()));
        input_ = input_.subspan(bytes.size());
        return hear({bytes.begin(), bytes.end()});
      }
      case 4:
        said_.echoed_serial = serial_ - byte() % 4;
        for (std::uint32_t* word : {&said_.echoed_packets, &said_.echoed_bytes,
                                    &said_.echo_clock_us, &said_.echo_held_us}) {
          *word += amount();
        }
        said_.is_long = byte() % 4 != 0;
        return say();
      default:
        for (unsigned left = byte() % 32; left != 0; --left) be_honest();
    }
  }

  void send(std::size_t packets, std::size_t bytes) {
    for (std::size_t sent = 0; sent < packets; ++sent) exchange_->count_sent(bytes);
    sent_bits_ += 8 * static_cast<double>(packets * bytes);
  }

  finder::Plan mark(Nanos interval_ns) {
    serial_ = exchange_->write({}, true, now_ns_).serial;
    send(1, kLongReportBytes);
    finder_->mark(seconds(now_ns_), sent_bits_);
    const finder::Plan plan = finder_->plan(seconds(now_ns_), seconds(interval_ns));
    require(plan.rate_bps > 0 && plan.rate_bps <= kCeilingBps, "the rate is within the ceiling");
    require(plan.pulse_s >= 0 && plan.pulse_s <= seconds(interval_ns), "a pulse fits its interval");
    require(plan.pulse_s == 0 || (plan.pulse_bps > 0 && plan.pulse_bps <= kCeilingBps),
            "a pulse is within the ceiling");
    return plan;
  }

  void say() {
    ReportPacket packet(said_, 0);
    hear({packet.bytes().begin(), packet.bytes().end()});
  }

  // A copy of the exact size, so that the sanitizer sees a read beyond it.
  void hear(const std::vector<std::uint8_t>& packet) {
    const std::optional<Report> report = read_report(packet);
    if (!report) return;
    ReportPacket again(*report, 0);
    require(std::ranges::equal(again.bytes().subspan(codec::kHeaderBytes),
                               std::span(packet).first(again.bytes().size()).subspan(8)),
            "a report is written as it was read");
    const std::optional<finder::Echo> echo = exchange_->hear(*report, now_ns_).echo;
    if (!echo) return;
    const bool is_queued = finder_->hear(*echo, seconds(now_ns_));
    require(finder_->link_bps() >= 1000 && finder_->link_bps() <= kCeilingBps, "a sane estimate");
    require(finder_->queue_s() >= 0 && std::isfinite(finder_->queue_s()), "a sane queue");
    governor_.set_rate(std::llround(finder_->link_bps()));
    governor_.allow_windows(governor_.window() == 0);
    governor_.take_round_trip(static_cast<Nanos>(echo->round_trip_s * 1e9));
    if (echo->follows) {
      governor_.take_fate(static_cast<std::uint32_t>(echo->sent_packets),
                          static_cast<std::int32_t>(echo->lost_packets), is_queued, now_ns_);
    }
    const auto within = [](const char*, auto value, auto least, auto most) {
      return value >= static_cast<unsigned>(least) && value <= static_cast<unsigned>(most);
    };
    codec::EncoderSettings code = governor_.code();
    code.window = governor_.window();
    require(codec::in_range(code, within), "the encoder takes the code");
  }

  // One interval on a link with an endless queue, whose peer answers at once.
  void be_honest() {
    constexpr Nanos kIntervalNs = 50 * kMillisecond;
    const double pulse_s = std::min(plan_.pulse_s, seconds(kIntervalNs));
    carry(plan_.rate_bps, seconds(kIntervalNs) - pulse_s);
    if (pulse_s != 0) finder_->begin_pulse(seconds(now_ns_ + kIntervalNs) - pulse_s, sent_bits_);
    carry(plan_.pulse_bps, pulse_s);
    now_ns_ += kIntervalNs;
    plan_ = mark(kIntervalNs);
    said_.echoed_serial = serial_;
    const double rise_s = queue_s_ - std::exchange(echoed_queue_s_, queue_s_);
    said_.echo_clock_us += std::lround(1e6 * (seconds(kIntervalNs) + rise_s));
    said_.echo_held_us = 0;
    said_.is_long = true;
    // The finder takes the round trip for a limit on the queue.
    const Nanos sent_ns = std::exchange(now_ns_, now_ns_ + static_cast<Nanos>(queue_s_ * 1e9));
    say();
    now_ns_ = sent_ns;
    said_.echoed_packets += 1;
    said_.echoed_bytes += kLongReportBytes;
  }

  void carry(double rate_bps, double duration_s) {
    const auto bytes = static_cast<std::size_t>(rate_bps * duration_s / 8);
    const std::size_t packets = bytes / kPacketBytes + 1;
    send(packets, bytes / packets);
    said_.echoed_packets += packets;
    said_.echoed_bytes += packets * (bytes / packets);
    queue_s_ = std::max(queue_s_ + (rate_bps / kTrueBps - 1) * duration_s, 0.0);
  }

  void require_recovery() {
    for (int interval = 0, settled = 0; settled < 10; ++interval) {
      require(interval < 2400, "the true rate is found again");
      be_honest();
      settled = std::abs(finder_->link_bps() / kTrueBps - 1) < 0.2 ? settled + 1 : 0;
    }
  }

  std::span<const std::uint8_t> input_;
  Nanos now_ns_ = kMillisecond;
  std::unique_ptr<Exchange> exchange_ = std::make_unique<Exchange>(UINT32_MAX - 3);
  std::unique_ptr<finder::RateFinder> finder_ = std::make_unique<finder::RateFinder>();
  codec::Governor governor_;
  double sent_bits_ = 0;
  std::uint32_t serial_ = 0;
  finder::Plan plan_{kTrueBps, 0, 0};

  Report said_{};
  double queue_s_ = 0;
  double echoed_queue_s_ = 0;
};

}  // namespace
}  // namespace burette::host

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const burette::host::Script script({data, size});
  return 0;
}
