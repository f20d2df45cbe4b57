// The control loop of adaptive mode, for one end of a link. The two ends trade reports. From them
// each learns the loss of its own packets, and so its code, and how to deliver the other's.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/counters.hpp"
#include "kernels/loss_gauge.hpp"
#include "kernels/settings.hpp"

namespace burette::codec {

// The payload of a report, as docs/wire-format.md has it.
struct Report {
  std::uint32_t serial;
  std::uint32_t echoed_serial;
  std::uint32_t echoed_packets;  // received up to and with that report
  std::uint32_t echo_held_us;
  std::uint32_t wait_us;  // 0 from an end that only answers
  std::uint32_t pace_kbps;
};

class Governor {
 public:
  static constexpr unsigned kFullPacketBytes = 1500;

  // A random first serial keeps someone who cannot see the reports from answering them.
  explicit Governor(std::uint32_t first_serial) : serial_(first_serial) {}

  // 0 makes this an end that only answers.
  void set_rate(std::uint64_t rate_bps) {
    rate_bps_ = rate_bps;
    if (rate_bps != 0) choose_code();
  }

  // Every packet on the link, reports too.
  void count_sent() { ++sent_packets_; }
  void count_received() { ++received_packets_; }

  // Reports take at most a hundredth of a slow link.
  [[nodiscard]] std::uint64_t report_interval_ns() const {
    return std::max(100 * kMillisecondNs, link_ns(10'000));
  }

  Report report(std::uint64_t now_ns) {
    ++counters_.sent_reports;
    asked_[++serial_ % kAsked] = {now_ns, sent_packets_};
    unanswered_ = std::min(unanswered_ + 1, kAsked);
    const std::uint64_t held_us = (now_ns - std::min(heard_ns_, now_ns)) / 1000;
    return {serial_,
            heard_serial_,
            heard_packets_,
            static_cast<std::uint32_t>(std::min<std::uint64_t>(held_us, UINT32_MAX)),
            static_cast<std::uint32_t>(rate_bps_ == 0 ? 0 : wait_ns() / 1000),
            static_cast<std::uint32_t>(rate_bps_ * 11 / 10'000)};
  }

  void hear(const Report& report, std::uint64_t now_ns) {
    ++counters_.heard_reports;
    heard_serial_ = report.serial;
    heard_packets_ = received_packets_;
    heard_ns_ = now_ns;
    if (rate_bps_ == 0) return;
    // An echo counts once, and only if it is of a report that is out and newer than the last.
    const std::uint32_t back = serial_ - report.echoed_serial;
    if (back >= unanswered_) return void(++counters_.unused_reports);
    unanswered_ = back;
    const Asked& asked = asked_[report.echoed_serial % kAsked];
    const std::uint64_t back_ns = asked.time_ns + std::uint64_t{1000} * report.echo_held_us;
    const std::uint64_t rtt_ns = now_ns - std::min(back_ns, now_ns);
    rtt_ns_ = answered_ ? (7 * rtt_ns_ + rtt_ns) / 8 : rtt_ns;
    if (answered_) {
      sample(asked.packets - answered_sent_, report.echoed_packets - answered_received_, now_ns);
    }
    answered_ = true;
    answered_sent_ = asked.packets;
    answered_received_ = report.echoed_packets;
    choose_code();
  }

  // For the encoder. Its threshold is above every packet while the link is clean.
  [[nodiscard]] const EncoderSettings& code() const { return code_; }
  [[nodiscard]] bool is_coding() const { return !loss_.clean; }

  // For the decoder, from a report whose `wait_us` is not 0.
  static DecoderSettings delivery(const Report& report) {
    return {true, std::min(std::uint64_t{1000} * report.wait_us, kLongestWaitNs),
            std::uint64_t{1000} * report.pace_kbps};
  }

  [[nodiscard]] GovernorCounters counters() const {
    GovernorCounters counters = counters_;
    counters.code_generation = is_coding() ? code_.generation_size : 0;
    counters.code_repair = is_coding() ? code_.repair_count : 0;
    counters.estimated_loss_ppm = is_coding() ? loss_.ratio * 1'000'000 / kOne : 0;
    counters.estimated_rtt_us = rtt_ns_ / 1000;
    return counters;
  }

 private:
  static constexpr std::uint64_t kMillisecondNs = 1'000'000;
  static constexpr std::uint64_t kLongestWaitNs = 500 * kMillisecondNs;
  static constexpr std::uint32_t kAsked = 256;
  static constexpr std::uint32_t kLargestSample = 1 << 22;
  static constexpr unsigned kWindowRtts = 6;
  static constexpr unsigned kShortGeneration = 8;
  // Above a bare TCP acknowledgement, whose loss does no harm, and below a SYN.
  static constexpr unsigned kUncodedBelowBytes = 56;

  struct Asked {
    std::uint64_t time_ns;
    std::uint32_t packets;
  };

  [[nodiscard]] std::uint64_t link_ns(std::uint64_t bytes) const {
    return bytes * 8'000'000'000 / rate_bps_;
  }

  // Losing over half is an outage or a restarted peer, and no code would have helped.
  void sample(std::uint32_t sent, std::uint32_t received, std::uint64_t now_ns) {
    const std::int64_t lost = std::int64_t{sent} - received;
    if (sent == 0 || sent > kLargestSample || 2 * lost > sent || -lost > sent) return;
    counters_.lost_packets += std::max<std::int64_t>(lost, 0);
    gauge_.add(sent, static_cast<std::int32_t>(lost), now_ns);
    loss_ = gauge_.estimate(kWindowRtts * rtt_ns_);
  }

  // Enough that about one generation in 10,000 fails: the mean loss, 3.75 standard deviations, and
  // a term for the skew. Repair is lost too, so it is reckoned again with itself counted in.
  [[nodiscard]] unsigned repair_for(unsigned size) const {
    std::uint64_t repair = 0;
    for (int round = 0; round < 3; ++round) {
      const std::uint64_t mean = loss_.ratio * (size + repair);
      repair = (mean + square_root(14 * mean * loss_.dispersion) + 2 * loss_.dispersion) / kOne;
    }
    return static_cast<unsigned>(std::min<std::uint64_t>(repair, kMaxRepairCount));
  }

  // A lost packet holds up its successors for a generation, which TCP must not take for a timeout.
  void choose_code() {
    code_.timeout_ns = std::clamp(rtt_ns_ / 5, 10 * kMillisecondNs, 100 * kMillisecondNs);
    const std::uint64_t packets = code_.timeout_ns / (link_ns(kFullPacketBytes) + 1);
    code_.generation_size =
        std::clamp<std::uint64_t>(packets, kShortGeneration, kMaxGenerationSize);
    code_.repair_count = std::min(repair_for(code_.generation_size), code_.generation_size);
    code_.least_repair = std::min(repair_for(kShortGeneration), code_.repair_count);
    code_.threshold_bytes = is_coding() ? kUncodedBelowBytes : kMaxPacketBytes;
  }

  [[nodiscard]] std::uint64_t wait_ns() const {
    const std::uint64_t repair_ns = link_ns(std::uint64_t{code_.repair_count} * kFullPacketBytes);
    return std::min(code_.timeout_ns + 2 * repair_ns + 20 * kMillisecondNs, kLongestWaitNs);
  }

  std::uint64_t rate_bps_ = 0;
  std::uint32_t sent_packets_ = 0;
  std::uint32_t received_packets_ = 0;

  std::uint32_t serial_;
  std::uint32_t unanswered_ = 0;
  Asked asked_[kAsked]{};
  bool answered_ = false;
  std::uint32_t answered_sent_ = 0;
  std::uint32_t answered_received_ = 0;
  std::uint64_t rtt_ns_ = 250 * kMillisecondNs;

  std::uint32_t heard_serial_ = 0;
  std::uint32_t heard_packets_ = 0;
  std::uint64_t heard_ns_ = 0;

  LossGauge gauge_;
  Loss loss_;
  EncoderSettings code_{};
  GovernorCounters counters_{};
};

}  // namespace burette::codec
