// Sends frames to an interface in batches, and measures how late each one leaves.
#pragma once

#include <sys/socket.h>

#include <array>
#include <string>
#include <vector>

#include "common/system.hpp"
#include "host/histogram.hpp"
#include "host/stage.hpp"

namespace burette::host {

class Transmitter final : public FrameSink {
 public:
  Transmitter(const std::string& interface, Histogram& lateness);

  void accept(const Frame& frame) override;
  void flush();

  [[nodiscard]] Counters counters() const;

 private:
  static constexpr std::size_t kBatchFrames = 32;

  Descriptor socket_;
  Histogram& lateness_;
  std::vector<std::uint8_t> bytes_;
  std::array<iovec, kBatchFrames> frames_{};
  std::array<mmsghdr, kBatchFrames> messages_{};
  std::array<Nanos, kBatchFrames> due_ns_{};
  std::size_t batched_frames_ = 0;
  std::size_t batched_bytes_ = 0;
  std::uint64_t sent_frames_ = 0;
  std::uint64_t send_drops_ = 0;
};

}  // namespace burette::host
