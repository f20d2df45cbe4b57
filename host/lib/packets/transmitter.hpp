// Sends frames to an interface in order and in batches, and measures how late each one leaves.
//
// Sending costs the kernel as much as the RTL costs us. So while the host is behind, a second
// thread sends. Otherwise the caller does, which takes less time in all and spares a wake-up.
//
// On a fast link, a flow's packets that are due within one wake-up can leave as one segmentation
// frame.
#pragma once

#include <sys/socket.h>

#include <array>
#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "lib/os/system.hpp"
#include "lib/packets/coalescer.hpp"
#include "lib/packets/tag_room.hpp"
#include "lib/stages/histogram.hpp"
#include "lib/stages/stage.hpp"

namespace burette::host {

class Transmitter final : public FrameSink {
 public:
  Transmitter(const std::string& interface, bool joins, Histogram& lateness);
  ~Transmitter() override;

  void accept(const Frame& frame) override;
  void flush();

  // Waits for the frames that the second thread holds.
  Counters counters();

 private:
  static constexpr std::size_t kBatchFrames = 32;
  static constexpr std::size_t kBatchBytes = 1 << 17;
  static constexpr std::uint32_t kBatches = 16;
  static constexpr Nanos kBehindNs = 1'000'000;

  struct Batch {
    std::size_t frames = 0;
    std::size_t used_bytes = 0;
    std::array<iovec, kBatchFrames> parts{};
    std::array<mmsghdr, kBatchFrames> messages{};
    std::array<std::size_t, kBatchFrames> segments{};
    std::array<Nanos, kBatchFrames> due_ns{};   // of the first segment
    std::array<Nanos, kBatchFrames> left_ns{};  // kNever: the interface refused it
    std::array<std::uint8_t, kBatchBytes> bytes{};
  };

  Batch& batch(std::uint32_t number) { return batches_[number % kBatches]; }
  bool continues(const Frame& frame);
  void end_run();
  void end_frame(const OffloadRequest& request, std::size_t bytes, std::size_t segments);
  void dispatch(bool behind);
  void send(Batch& batch);
  void count(Batch& batch);
  void hand_over();
  void take_back(std::uint32_t most_outstanding);
  void send_what_is_handed_over(const std::stop_token& stop);

  Descriptor socket_;
  TagRoom tag_room_;
  // Of a frame that may be joined, or 0. Linux does not hold segments to the MTU.
  std::size_t longest_joined_bytes_;
  Coalescer coalescer_;
  Histogram& lateness_;
  TransmitterCounters count_{};

  // A ring, in which counted_ <= sent_ <= handed_ as they wrap. Batch handed_ is being filled.
  std::vector<Batch> batches_{kBatches};
  std::atomic<std::uint32_t> handed_ = 0;
  std::atomic<std::uint32_t> sent_ = 0;
  std::uint32_t counted_ = 0;
  std::jthread sender_;
};

}  // namespace burette::host
