// An RTL block whose registers are written at exact virtual times, once or in a loop.
#pragma once

#include <memory>

#include "lib/rtl/block.hpp"
#include "lib/stages/schedule.hpp"

namespace burette::host {

struct Write {
  std::uint32_t address;
  std::uint32_t value;
};

class ScheduledBlock final : public Stage {
 public:
  explicit ScheduledBlock(std::unique_ptr<RtlBlock> block);

  [[nodiscard]] RtlBlock& registers() const { return *block_; }

  // At which its registers are read and written.
  [[nodiscard]] Nanos time_ns() const { return time_ns_; }

  void schedule(Nanos offset_ns, const Write& write) { writes_.add(offset_ns, write); }
  void play(Nanos start_ns, Nanos period_ns);

  void accept(const Frame& frame) override;
  void advance(Nanos now_ns) override;
  [[nodiscard]] Nanos next_event_ns() const override;

 private:
  void forward(const Frame& frame) { emit(frame); }
  void write_due(Nanos now_ns);

  std::unique_ptr<RtlBlock> block_;
  Outlet<ScheduledBlock, &ScheduledBlock::forward> outlet_{*this};
  Schedule<Write> writes_;
  Nanos time_ns_ = 0;
};

}  // namespace burette::host
