// An adaptive gateway in a chain. Its sending half is a stage of one path, and its receiving half
// a stage of the opposite one. It drives a titrator, which must be in no path.
#pragma once

#include <vector>

#include "apps/chain/coding_stages.hpp"
#include "gateway/gateway.hpp"
#include "gateway/sealed/endpoint.hpp"
#include "lib/stages/schedule.hpp"

namespace burette::host {

class GatewaySender : public CodingStage {
 public:
  using CodingStage::CodingStage;

  // The link's true rates, for a gateway that is told them.
  void schedule_rate(Nanos offset_ns, std::uint64_t rate_bps) { rates_.add(offset_ns, rate_bps); }
  void play_rates(Nanos start_ns, Nanos period_ns);

  void accept(const Frame& frame) final;
  void advance(Nanos now_ns) override;
  [[nodiscard]] Nanos next_event_ns() const override;
  [[nodiscard]] Nanos next_meeting_ns() const override { return gateway_->next_report_ns(); }
  [[nodiscard]] Counters counters() const final;

 protected:
  friend class GatewayReceiver;

  virtual void send_frame(const Frame& frame) = 0;
  virtual void receive(std::span<const std::uint8_t> payload, Nanos time_ns) = 0;
  virtual void see_foreign(const Frame& /*frame*/) {}

  // Where to write a packet that is to be emitted. It has the codec's headroom.
  std::span<std::uint8_t> room(std::size_t bytes);
  void emit_decoded(std::span<std::uint8_t> ip_packet, Nanos time_ns);

  Gateway* gateway_ = nullptr;

 private:
  void tell_due(Nanos now_ns);

  Schedule<std::uint64_t> rates_;
  Nanos time_ns_ = 0;
  CodingStage* receiver_ = nullptr;
  std::array<std::uint8_t, codec::kHeadroomBytes + tunnel::kMaxPayloadBytes + tunnel::kTagBytes>
      buffer_{};
};

class GatewayReceiver final : public ReceivingStage {
 public:
  // `sender` is at the same end of the link.
  GatewayReceiver(GatewaySender& sender, const OuterAddresses& outer);

  void advance(Nanos now_ns) override { sender_.gateway_->advance_receiving(now_ns); }
  [[nodiscard]] Nanos next_event_ns() const override {
    return sender_.gateway_->next_receiving_ns();
  }
  [[nodiscard]] Counters counters() const override;

 private:
  void take_payload(std::span<const std::uint8_t> payload, Nanos time_ns) override {
    sender_.receive(payload, time_ns);
  }
  void take_foreign(const Frame& frame) override;

  GatewaySender& sender_;
};

// Mode `adaptive`: nothing is encrypted, and what needs no code crosses as it is.
class BareSender final : public GatewaySender, private Framing {
 public:
  BareSender(const GatewaySettings& settings, const RegulatorSettings& regulation,
             RtlBlock& titrator, const OuterAddresses& outer);

 private:
  void send_frame(const Frame& frame) override { own_gateway_.send(frame); }
  void receive(std::span<const std::uint8_t> payload, Nanos time_ns) override {
    own_gateway_.receive(payload, time_ns);
  }
  void see_foreign(const Frame& frame) override {
    own_gateway_.count_bare_arrival(ip_packet_of(frame).size());
  }

  std::size_t transmit(std::span<const std::uint8_t> packet, Nanos time_ns) override;
  bool transmit_bare(const Frame& frame, bool needs_code) override;
  void deliver(std::span<std::uint8_t> ip_packet, Nanos time_ns) override {
    emit_decoded(ip_packet, time_ns);
  }
  std::optional<std::uint32_t> next_report_number() override { return 0; }
  [[nodiscard]] bool authenticates() const override { return false; }

  Gateway own_gateway_;
};

// Mode `tunnel`: the end that `burette tunnel` runs, with the chain in place of its two ports.
//
// A handshake that arrives in one path is answered in the other, and changes the keys of both. So
// it waits for the next meeting, and the channel's timers run only at meetings too. Nothing on the
// emulated link reads or sets the traffic class, so the datagrams have none.
class SealedSender final : public GatewaySender,
                           private tunnel::InnerPort,
                           private tunnel::OuterPort {
 public:
  SealedSender(const tunnel::EndpointSettings& settings, const RegulatorSettings& regulation,
               RtlBlock& titrator, const OuterAddresses& outer);

  void advance(Nanos now_ns) override;
  [[nodiscard]] Nanos next_event_ns() const override;
  [[nodiscard]] Nanos next_meeting_ns() const override;

  [[nodiscard]] const tunnel::Endpoint& endpoint() const { return endpoint_; }

 private:
  static constexpr Nanos kMeetingNs = 10'000'000;

  void send_frame(const Frame& frame) override;
  void receive(std::span<const std::uint8_t> payload, Nanos time_ns) override;

  void deliver(tunnel::Bytes packet, Nanos time_ns) override;
  std::uint8_t* reserve(std::size_t bytes) override { return room(bytes).data(); }
  void send(std::size_t bytes, const tunnel::Address& /*to*/, std::uint8_t /*traffic_class*/,
            Nanos time_ns) override {
    emit_datagram(room(bytes), time_ns);
  }

  tunnel::Address peer_;
  tunnel::Endpoint endpoint_;
  Nanos meeting_ns_ = 0;
  std::vector<std::vector<std::uint8_t>> waiting_;
};

}  // namespace burette::host
