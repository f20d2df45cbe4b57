// Keeps all that a gateway puts on the link to a rate that may change at any instant.
//
// The titrator paces the packets that pass through it at the whole rate, and is paused for what
// comes on top: repair, reports and headers. The sizes of its queue follow the link's rate too.
#pragma once

#include <vector>

#include "lib/rtl/block.hpp"

namespace burette::host {

// The titrator's settings for a series of rates. The control plane works them out.
struct Ladder {
  std::vector<std::uint64_t> rates_bps;  // rising
  std::vector<std::uint64_t> addresses;
  std::vector<std::uint64_t> values;  // for each rate, one for each address
};

class Pacer {
 public:
  // All of these act at `now_ns`, to which the titrator has been advanced.
  void take(RtlBlock& titrator);
  void set(Ladder ladder, std::uint32_t overhead_bytes);
  void set_rate(std::uint64_t rate_bps, Nanos now_ns);
  void size_for(std::uint64_t link_bps);
  // Pauses the titrator while the link is behind, or lets it go on. Follow `set_rate` with this.
  void keep_up(Nanos now_ns);

  // `bytes` lacks the overhead.
  void count_sent(std::size_t bytes, Nanos time_ns);
  // Gives up the link's time before `time_ns`. False if the link was busy until then anyway.
  bool forgo_until(Nanos time_ns);

  // Whether the link has been idle for two of the longest packets, since this was last spent.
  [[nodiscard]] bool has_idled() const { return idle_ns_ >= 2 * slot_ns(); }
  void spend_idle_time() { idle_ns_ = 0; }

  [[nodiscard]] double sent_bits() const { return 8 * static_cast<double>(sent_bytes_); }
  [[nodiscard]] Nanos resume_ns() const { return resume_ns_; }

 private:
  static constexpr std::size_t kNoRung = SIZE_MAX;

  void apply();
  [[nodiscard]] Nanos slot_ns() const;

  RtlBlock* titrator_ = nullptr;
  Ladder ladder_;
  std::size_t rung_ = kNoRung;
  std::uint32_t overhead_bytes_ = 0;
  std::uint64_t rate_bps_ = 0;
  bool has_written_rate_ = false;

  std::uint64_t sent_bytes_ = 0;
  std::uint64_t longest_bytes_ = 0;
  Nanos link_free_ns_ = 0;
  Nanos idle_ns_ = 0;
  std::uint64_t link_remainder_ = 0;
  Nanos resume_ns_ = kNever;
};

}  // namespace burette::host
