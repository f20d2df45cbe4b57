#include "lib/stages/scheduled_block.hpp"

#include <algorithm>

namespace burette::host {

ScheduledBlock::ScheduledBlock(std::unique_ptr<RtlBlock> block) : block_(std::move(block)) {
  block_->connect(outlet_);
}

void ScheduledBlock::play(Nanos start_ns, Nanos period_ns) {
  writes_.play(std::max(start_ns, time_ns_), period_ns);
}

void ScheduledBlock::accept(const Frame& frame) {
  write_due(frame.time_ns);
  block_->accept(frame);
}

void ScheduledBlock::advance(Nanos now_ns) {
  write_due(now_ns);
  block_->advance(now_ns);
}

Nanos ScheduledBlock::next_event_ns() const {
  return std::min(block_->next_event_ns(), writes_.next_ns());
}

void ScheduledBlock::write_due(Nanos now_ns) {
  writes_.advance(now_ns, [this](const Write& write, Nanos due_ns) {
    block_->advance(due_ns);
    block_->write_register(write.address, write.value);
  });
  time_ns_ = now_ns;
}

}  // namespace burette::host
