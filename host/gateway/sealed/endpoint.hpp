// One end of the tunnel, in virtual time: the gateway in its sealed framing.
//
//   inner port -> MSS clamp ------> gateway -> seal -> (cut) --> outer port
//   inner port <- MSS clamp, ECN <- gateway <- open <- (join) <- outer port
#pragma once

#include "gateway/gateway.hpp"
#include "gateway/sealed/pieces.hpp"
#include "gateway/sealed/ports.hpp"
#include "gateway/sealed/secure_channel.hpp"
#include "lib/control/command.hpp"

namespace burette::tunnel {

Key read_key(const Request& request);

struct EndpointSettings {
  // As controlplane/burette/devices/tunnel.py sends them.
  static EndpointSettings from(const Request& request);

  ChannelSettings channel;
  host::GatewaySettings gateway;
};

class Endpoint final : private SecureChannel::Owner, private host::Framing {
 public:
  Endpoint(const EndpointSettings& settings, InnerPort& inner, OuterPort& outer);

  // Times never decrease. Follow a batch of these with `advance`.
  void from_inner(Bytes packet, Nanos now_ns);
  void from_outer(Bytes datagram, const Address& from, Ecn ecn, Nanos now_ns);

  void advance(Nanos now_ns);
  [[nodiscard]] Nanos next_event_ns() const;
  // Of the last `advance` or datagram.
  [[nodiscard]] Nanos now_ns() const { return now_ns_; }

  // The most that it may be. Probes may find less.
  void set_mtu(std::size_t mtu_bytes);
  [[nodiscard]] std::size_t mtu_bytes() const;
  void set_copies_dscp(bool copies) { copied_bits_ = copies ? kDscpBits : 0; }

  [[nodiscard]] host::Gateway& gateway() { return gateway_; }
  [[nodiscard]] SecureChannel& channel() { return channel_; }
  [[nodiscard]] const SecureChannel& channel() const { return channel_; }
  // Those of the framing, by part. The gateway has its own.
  [[nodiscard]] std::map<std::string, Counters> counters() const;

 private:
  Bytes clamped(Bytes packet);
  std::span<std::uint8_t> copied(Bytes packet);
  [[nodiscard]] bool is_own(Bytes packet) const;
  [[nodiscard]] std::uint8_t outer_class(Bytes packet) const;
  std::size_t transmit_in_pieces(Bytes packet, const Address& to, Nanos time_ns);

  std::size_t transmit(Bytes packet, Nanos time_ns) override;
  bool transmit_bare(const host::Frame& /*frame*/, bool /*needs_code*/) override { return false; }
  void deliver(std::span<std::uint8_t> packet, Nanos time_ns) override;
  std::optional<std::uint32_t> next_report_number() override;
  [[nodiscard]] bool authenticates() const override { return true; }
  [[nodiscard]] bool is_idle(Nanos now_ns) const override {
    return channel_.heartbeat().is_idle(now_ns);
  }

  void send_handshake(Bytes datagram, const Address& to) override;
  void send_keepalive(std::span<std::uint8_t> packet, Nanos now_ns) override;
  void peer_restarted(Nanos now_ns) override { gateway_.forget_peer(now_ns); }

  InnerPort& inner_;
  OuterPort& outer_;
  std::uint8_t copied_bits_ = 0;
  Nanos now_ns_ = 0;
  SecureChannel channel_;
  host::Gateway gateway_;
  EndpointCounters count_{};
  PieceCounters cut_{};
  PendingMarks marks_;
  Cutter cutter_;
  Joiner joiner_;
  std::array<std::uint8_t, kMaxDatagramBytes> uncut_{};
  std::array<std::uint8_t, codec::kMaxPacketBytes> copy_{};
};

}  // namespace burette::tunnel
