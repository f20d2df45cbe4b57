#include "gateway/pacer.hpp"

#include <algorithm>
#include <stdexcept>

#include "registers/registers.hpp"

namespace burette::host {
namespace {

constexpr Nanos kShortestPauseNs = 1'000'000;
constexpr std::uint64_t kByteNs = 8'000'000'000;  // at one bit a second
constexpr int kByteTimeFractionBits = 40;
constexpr std::uint32_t kApply = 1;

}  // namespace

void Pacer::take(RtlBlock& titrator) {
  titrator_ = &titrator;
  resume_ns_ = kNever;
  rung_ = kNoRung;
  has_written_rate_ = false;
}

void Pacer::set(Ladder ladder, std::uint32_t overhead_bytes) {
  if (ladder.values.size() != ladder.rates_bps.size() * ladder.addresses.size()) {
    throw std::invalid_argument("a ladder needs a value for each rate and address");
  }
  ladder_ = std::move(ladder);
  rung_ = kNoRung;
  overhead_bytes_ = overhead_bytes;
  longest_bytes_ = 0;
}

void Pacer::set_rate(std::uint64_t rate_bps, Nanos now_ns) {
  if (rate_bps == rate_bps_ && has_written_rate_) return;
  // What the link has yet to send goes on at the new rate.
  const auto backlog_ns = static_cast<double>(link_free_ns_ - std::min(link_free_ns_, now_ns));
  link_free_ns_ = now_ns + static_cast<Nanos>(backlog_ns * static_cast<double>(rate_bps_) /
                                              static_cast<double>(rate_bps));
  link_remainder_ = 0;
  rate_bps_ = rate_bps;
  has_written_rate_ = true;
  const auto byte_time =
      static_cast<std::uint64_t>((__uint128_t{kByteNs} << kByteTimeFractionBits) / rate_bps);
  titrator_->write_register(registers::titrator::kByteTime, static_cast<std::uint32_t>(byte_time));
  titrator_->write_register(registers::titrator::kByteTime + 4, byte_time >> 32);
  apply();
}

void Pacer::size_for(std::uint64_t link_bps) {
  const std::vector<std::uint64_t>& rates = ladder_.rates_bps;
  if (rates.empty()) return;
  // The first rung that is not below the rate, give or take the estimate's own error.
  const auto above = std::ranges::lower_bound(rates, link_bps - link_bps / 32);
  const std::size_t rung = std::min<std::size_t>(above - rates.begin(), rates.size() - 1);
  if (rung == rung_) return;
  const std::size_t width = ladder_.addresses.size();
  for (std::size_t at = 0; at < width; ++at) {
    const std::uint64_t value = ladder_.values[rung * width + at];
    if (rung_ != kNoRung && value == ladder_.values[rung_ * width + at]) continue;
    titrator_->write_register(ladder_.addresses[at], value);
  }
  rung_ = rung;
  apply();
}

void Pacer::apply() { titrator_->write_register(registers::titrator::kControl, kApply); }

Nanos Pacer::slot_ns() const { return longest_bytes_ * kByteNs / rate_bps_; }

// After a pause the titrator still sits out the rest of its slot, so that much is left on the link.
void Pacer::keep_up(Nanos now_ns) {
  const bool is_behind = link_free_ns_ > now_ns + slot_ns() + kShortestPauseNs;
  const bool was_paused = resume_ns_ != kNever;
  resume_ns_ = is_behind ? link_free_ns_ - slot_ns() : kNever;
  if (is_behind != was_paused) titrator_->write_register(registers::titrator::kPause, is_behind);
}

void Pacer::count_sent(std::size_t bytes, Nanos time_ns) {
  const std::uint64_t charged_bytes = bytes + overhead_bytes_;
  const std::uint64_t work = charged_bytes * kByteNs + link_remainder_;
  link_remainder_ = work % rate_bps_;
  idle_ns_ += time_ns - std::min(link_free_ns_, time_ns);
  link_free_ns_ = std::max(link_free_ns_, time_ns) + work / rate_bps_;
  longest_bytes_ = std::max(longest_bytes_, charged_bytes);
  sent_bytes_ += charged_bytes;
}

bool Pacer::forgo_until(Nanos time_ns) {
  if (time_ns <= link_free_ns_) return false;
  link_free_ns_ = time_ns;
  return true;
}

}  // namespace burette::host
