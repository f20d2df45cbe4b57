// Chooses the code of adaptive mode, for one end of a link, from the fate of its own packets. It
// also says how the peer should deliver them.
#pragma once

#include <cstdint>

#include "kernels/counters.hpp"
#include "kernels/extremes.hpp"
#include "kernels/loss_gauge.hpp"
#include "kernels/settings.hpp"

namespace burette {
namespace codec {

class Governor {
 public:
  static constexpr unsigned kFullPacketBytes = 1500;

  // Before anything else. Not 0.
  void set_rate(std::uint64_t rate_bps) {
    if (rate_bps == rate_bps_) return;
    rate_bps_ = rate_bps;
    choose_code();
  }

  // Returns whether that is news.
  bool allow_windows(bool allows) {
    if (allows == allows_windows_) return false;
    allows_windows_ = allows;
    choose_code();
    return true;
  }

  void take_round_trip(std::uint64_t rtt_ns) {
    rtt_ns_ = has_rtt_ ? (7 * rtt_ns_ + rtt_ns) / 8 : rtt_ns;
    has_rtt_ = true;
    choose_code();
  }

  // Of the packets between two reports. `lost` is negative where reordering has moved some in.
  // Loss behind a queue is the modem's overflow, and repair would only add to it.
  void take_fate(std::uint32_t sent, std::int32_t lost, bool is_queued, std::uint64_t now_ns) {
    count(sent, lost, is_queued, now_ns);
    if (is_queued && lost > 0) return;
    pending_sent_ += sent;
    pending_lost_ += lost;
    if (now_ns < sampled_ns_ + kSampleNs) return;
    sample(pending_sent_, pending_lost_, now_ns);
    pending_sent_ = pending_lost_ = 0;
    sampled_ns_ = now_ns;
    choose_code();
  }

  // For the encoder. Its threshold is above every packet while the link is clean.
  const EncoderSettings& code() const { return code_; }
  unsigned window() const { return window_; }
  bool is_coding() const { return code_.threshold_bytes != kMaxPacketBytes; }

  // The shortest step, for a link with time to spare. It makes three times the repair at most.
  unsigned quick_step() const {
    return max_of((code_.generation_size - 1) / (3 * code_.repair_count) + 1, kShortestStep);
  }

  // What it asks of the peer's decoder, and what the peer makes of that.
  std::uint32_t wait_us() const { return static_cast<std::uint32_t>(wait_ns() / 1000); }
  std::uint32_t pace_kbps() const { return static_cast<std::uint32_t>(rate_bps_ * 11 / 10'000); }
  static DecoderSettings delivery(std::uint32_t wait_us, std::uint32_t pace_kbps) {
    return {true, min_of(std::uint64_t{1000} * wait_us, kLongestWaitNs),
            std::uint64_t{1000} * pace_kbps};
  }

  GovernorCounters counters() const {
    GovernorCounters counters = counters_;
    counters.code_generation = is_coding() ? code_.generation_size : 0;
    counters.code_repair = is_coding() ? code_.repair_count : 0;
    counters.code_window = is_coding() ? window_ : 0;
    counters.estimated_loss_ppm = is_coding() ? loss_.ratio * 1'000'000 / kOne : 0;
    counters.estimated_rtt_us = rtt_ns_ / 1000;
    counters.measured_loss_ppm = 1'000'000 * (counters.lost_packets - earlier_.lost) /
                                 max_of<std::uint64_t>(counters.echoed_packets - earlier_.sent, 1);
    return counters;
  }

 private:
  static constexpr std::uint64_t kMillisecondNs = 1'000'000;
  static constexpr std::uint64_t kLongestWaitNs = 500 * kMillisecondNs;
  static constexpr std::uint64_t kSampleNs = 75 * kMillisecondNs;  // the least
  static constexpr std::uint64_t kMeasuringNs = 5000 * kMillisecondNs;
  // A link that loses one packet in a thousand passes this many once in 3,600 tries.
  static constexpr std::uint64_t kCleanPackets = 8192;
  static constexpr std::uint64_t kTerrestrialRttNs = 100 * kMillisecondNs;  // a guess
  static constexpr unsigned kWindowRtts = 6;
  static constexpr unsigned kShortGeneration = 8;
  static constexpr unsigned kShortestStep = 4;
  // Above a bare TCP acknowledgement, whose loss does no harm, and below a SYN.
  static constexpr unsigned kUncodedBelowBytes = 56;

  struct Totals {
    std::uint64_t time_ns, sent, lost;
  };

  std::uint64_t link_ns(std::uint64_t bytes) const { return bytes * 8'000'000'000 / rate_bps_; }

  void count(std::uint32_t sent, std::int32_t lost, bool is_queued, std::uint64_t now_ns) {
    if (now_ns >= later_.time_ns + kMeasuringNs) {
      earlier_ = later_;
      later_ = {now_ns, counters_.echoed_packets, counters_.lost_packets};
    }
    // Packets that were counted as lost and then came are set against the next that are missed.
    const std::int64_t balance = std::int64_t{lost} - found_;
    const std::uint64_t missing = max_of<std::int64_t>(balance, 0);
    found_ = clamped<std::int64_t>(-balance, 0, sent + 64);
    counters_.echoed_packets += sent;
    counters_.lost_packets += missing;
    if (is_queued) counters_.overflowed_packets += missing;
    if (!is_coding()) uncoded_ns_ = now_ns;
    // The news is a round trip old.
    if (uncoded_ns_ != 0 && now_ns <= uncoded_ns_ + rtt_ns_ + kSampleNs)
      counters_.unprotected_losses += missing;
  }

  void sample(std::uint32_t sent, std::int32_t lost, std::uint64_t now_ns) {
    const std::uint64_t missing = max_of(lost, 0);
    // No code would have helped in an outage. One can end a sample and begin the next.
    const bool is_sudden =
        missing >= 8 && 8 * missing >= sent && missing * kOne > 4 * loss_.ratio * sent;
    sudden_samples_ = is_sudden ? sudden_samples_ + 1 : 0;
    if (2 * missing > sent || (is_sudden && sudden_samples_ <= 2)) return;
    gauge_.add(sent, lost, now_ns);
    loss_ = gauge_.estimate(kWindowRtts * rtt_ns_);
  }

  // TCP fills a path of W packets as long as it loses under one in W squared.
  bool needs_code() const {
    const std::uint64_t window =
        min_of((rtt_ns_ + kTerrestrialRttNs) / (link_ns(kFullPacketBytes) + 1), kCleanPackets);
    const std::uint64_t between_losses = min_of(window * window, kCleanPackets);
    return loss_.clean_packets < between_losses && loss_.ratio * between_losses > kOne;
  }

  // Enough that about one generation in 10,000 fails: the mean loss, 3.75 standard deviations, and
  // a term for the skew. Repair is lost too, so it is reckoned again with itself counted in.
  unsigned repair_for(unsigned size) const {
    if (70 * loss_.ratio * (size + 1) < kOne && loss_.dispersion < 2 * kOne) return 1;
    std::uint64_t repair = 0;
    for (int round = 0; round < 3; ++round) {
      const std::uint64_t mean = loss_.ratio * (size + repair);
      repair = (mean + square_root(14 * mean * loss_.dispersion) + 2 * loss_.dispersion) / kOne;
    }
    return static_cast<unsigned>(min_of<std::uint64_t>(repair, kMaxRepairCount));
  }

  // A lost packet holds up its successors for a generation, which TCP must not take for a timeout.
  void choose_code() {
    code_.timeout_ns = clamped(max_of(rtt_ns_ / 5, link_ns(32 * std::uint64_t{kFullPacketBytes})),
                               10 * kMillisecondNs, 100 * kMillisecondNs);
    const std::uint64_t packets = code_.timeout_ns / (link_ns(kFullPacketBytes) + 1);
    code_.generation_size = clamped<std::uint64_t>(packets, kShortGeneration, kMaxGenerationSize);
    code_.repair_count = min_of(repair_for(code_.generation_size), code_.generation_size);
    code_.least_repair = min_of(repair_for(kShortGeneration), code_.repair_count);
    code_.threshold_bytes = needs_code() ? kUncodedBelowBytes : kMaxPacketBytes;
    code_.seamless = true;
    window_ = 0;
    if (allows_windows_) spread_repair();
  }

  // The block's repair, spread evenly, comes sooner. The window reaches further back than the block
  // did, so that losses which bunch can use the repair that follows them.
  void spread_repair() {
    const unsigned size = code_.generation_size, repair = code_.repair_count;
    window_ = min_of(3 * size / 2, kMaxGenerationSize);
    code_.repair_count = (kShortestStep * repair + size - 1) / size;
    code_.generation_size = (code_.repair_count * size + repair - 1) / repair;
  }

  std::uint64_t wait_ns() const {
    const std::uint64_t repair_ns = link_ns(std::uint64_t{code_.repair_count} * kFullPacketBytes);
    const std::uint64_t covered_ns = allows_windows_ ? 3 * code_.timeout_ns / 2 : code_.timeout_ns;
    return min_of(covered_ns + 2 * repair_ns + 20 * kMillisecondNs, kLongestWaitNs);
  }

  std::uint64_t rate_bps_ = 0;
  std::uint64_t rtt_ns_ = 250 * kMillisecondNs;
  bool has_rtt_ = false;
  bool allows_windows_ = false;
  unsigned window_ = 0;

  std::uint32_t pending_sent_ = 0;
  std::int32_t pending_lost_ = 0;
  std::uint64_t sampled_ns_ = 0;
  unsigned sudden_samples_ = 0;

  std::int64_t found_ = 0;
  std::uint64_t uncoded_ns_ = 0;
  Totals earlier_{};
  Totals later_{};

  LossGauge gauge_;
  Loss loss_;
  EncoderSettings code_{};
  GovernorCounters counters_{};
};

}  // namespace codec
}  // namespace burette
