// What all coding stages share on Ethernet: IP packets in, UDP over IPv4 out, and back. Each serves
// one pair of neighbours. Frames that are not theirs, such as ARP, pass unchanged.
#pragma once

#include "gateway/udp_frames.hpp"
#include "kernels/wire.hpp"

namespace burette::host {

class CodingStage : public Stage {
 public:
  explicit CodingStage(const OuterAddresses& outer) : outer_(outer) {}

  using Stage::emit;

  void note_neighbours(const Frame& frame) {
    std::memcpy(neighbours_.data(), frame.bytes.data(), neighbours_.size());
  }

  // Both need the codec's headroom.
  void emit_packet(std::span<std::uint8_t> ip_packet, Nanos time_ns) {
    emit({add_ethernet_header(ip_packet, neighbours_), time_ns});
  }
  void emit_datagram(std::span<std::uint8_t> payload, Nanos time_ns) {
    emit_packet(add_udp_headers(payload, outer_), time_ns);
  }

  void pass(const Frame& frame) {
    advance(frame.time_ns);
    emit(frame);
  }

 protected:
  OuterAddresses outer_;

 private:
  Neighbours neighbours_{};
};

// Behind the link. It also counts what crossed it.
class ReceivingStage : public CodingStage {
 public:
  using CodingStage::CodingStage;

  void accept(const Frame& frame) final {
    const std::span<const std::uint8_t> payload = udp_payload_of(frame, outer_);
    const std::uint8_t kind = payload.empty() ? 0 : payload[0];
    if (kind != codec::kControlKind) {
      const bool is_repair = codec::is_repair(kind);
      (is_repair ? count_.link_repair_bytes : count_.link_source_bytes) +=
          ip_packet_of(frame).size();
      count_.link_repair_packets += is_repair;
      if (!payload.empty()) note_neighbours(frame);
    }
    payload.empty() ? take_foreign(frame) : take_payload(payload, frame.time_ns);
  }

 protected:
  virtual void take_payload(std::span<const std::uint8_t> payload, Nanos time_ns) = 0;
  virtual void take_foreign(const Frame& frame) { pass(frame); }

  ArrivalCounters count_{};
};

}  // namespace burette::host
