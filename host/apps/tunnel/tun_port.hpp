// A TUN device with virtio headers: one system call moves up to 64 kB of TCP in either direction.
#pragma once

#include "gateway/sealed/endpoint.hpp"
#include "lib/os/system.hpp"
#include "lib/packets/coalescer.hpp"
#include "lib/packets/offload.hpp"

namespace burette::tunnel {

class TunPort final : public InnerPort, private host::FrameSink {
 public:
  explicit TunPort(Descriptor device) : device_(std::move(device)) { coalescer_.use(joined_); }

  [[nodiscard]] int fd() const { return device_.get(); }

  // Gives `endpoint` wire-sized packets: a batch if it `gathers`, or else those of one read.
  void receive(Endpoint& endpoint, Nanos now_ns, bool gathers);

  void deliver(Bytes packet, Nanos time_ns) override;
  void flush();

  [[nodiscard]] Counters counters() const { return named(count_); }

 private:
  void accept(const host::Frame& frame) override;
  void write(const host::OffloadRequest& request, Bytes packet, std::size_t segments);

  Descriptor device_;
  Endpoint* receiver_ = nullptr;
  std::size_t batch_packets_ = 0;
  host::Offloader offloader_;
  host::Coalescer coalescer_;
  TunCounters count_{};
  std::array<std::uint8_t, host::Coalescer::kMostBytes> joined_{};
  std::array<std::uint8_t, host::kEthernetHeaderBytes + 65536 + 40> frame_{};
};

}  // namespace burette::tunnel
