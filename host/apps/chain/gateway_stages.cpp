#include "apps/chain/gateway_stages.hpp"

#include <algorithm>

namespace burette::host {

void GatewaySender::play_rates(Nanos start_ns, Nanos period_ns) {
  rates_.play(std::max(start_ns, time_ns_), period_ns);
}

void GatewaySender::accept(const Frame& frame) {
  tell_due(frame.time_ns);
  send_frame(frame);
}

void GatewaySender::advance(Nanos now_ns) {
  tell_due(now_ns);
  gateway_->advance_sending(now_ns);
}

Nanos GatewaySender::next_event_ns() const {
  return std::min(gateway_->next_sending_ns(), rates_.next_ns());
}

void GatewaySender::tell_due(Nanos now_ns) {
  rates_.advance(now_ns, [this](std::uint64_t rate_bps, Nanos due_ns) {
    gateway_->tell_rate(rate_bps, due_ns);
  });
  time_ns_ = now_ns;
}

Counters GatewaySender::counters() const {
  std::map<std::string, Counters> parts = gateway_->counters();
  return joined(parts["encoder"], parts["governor"]);
}

std::span<std::uint8_t> GatewaySender::room(std::size_t bytes) {
  return std::span(buffer_).subspan(codec::kHeadroomBytes, bytes);
}

void GatewaySender::emit_decoded(std::span<std::uint8_t> ip_packet, Nanos time_ns) {
  receiver_->emit_packet(ip_packet, time_ns);
}

GatewayReceiver::GatewayReceiver(GatewaySender& sender, const OuterAddresses& outer)
    : ReceivingStage(outer), sender_(sender) {
  sender.receiver_ = this;
}

Counters GatewayReceiver::counters() const {
  return joined(sender_.gateway_->counters()["decoder"], named(count_));
}

void GatewayReceiver::take_foreign(const Frame& frame) {
  sender_.see_foreign(frame);
  pass(frame);
}

// It delivers at once until the peer asks for more.
BareSender::BareSender(const GatewaySettings& settings, const RegulatorSettings& regulation,
                       RtlBlock& titrator, const OuterAddresses& outer)
    : GatewaySender(outer), own_gateway_({settings.encoder, {}, settings.first_serial}, *this) {
  gateway_ = &own_gateway_;
  gateway_->regulate(regulation, titrator, 0);
  gateway_->allow_windows(true, 0);  // as one program runs both ends
}

std::size_t BareSender::transmit(std::span<const std::uint8_t> packet, Nanos time_ns) {
  std::ranges::copy(packet, room(packet.size()).begin());
  emit_datagram(room(packet.size()), time_ns);
  return kOuterBytes + packet.size();
}

bool BareSender::transmit_bare(const Frame& frame, bool needs_code) {
  const bool is_bare = !needs_code || !is_ip(frame);
  is_bare ? emit(frame) : note_neighbours(frame);
  return is_bare;
}

SealedSender::SealedSender(const tunnel::EndpointSettings& settings,
                           const RegulatorSettings& regulation, RtlBlock& titrator,
                           const OuterAddresses& outer)
    : GatewaySender(outer),
      peer_(settings.channel.peer.value_or(tunnel::Address{})),
      endpoint_(settings, *this, *this) {
  gateway_ = &endpoint_.gateway();
  gateway_->regulate(regulation, titrator, 0);
}

// A router would give the tunnel only IP packets that were sent to it.
void SealedSender::send_frame(const Frame& frame) {
  if (!is_ip(frame) || (frame.bytes[0] & 1) != 0) return pass(frame);
  note_neighbours(frame);
  endpoint_.from_inner(ip_packet_of(frame), frame.time_ns);
}

// An end that has answered a first handshake gets its keys with the next packet.
void SealedSender::receive(std::span<const std::uint8_t> payload, Nanos time_ns) {
  if (!endpoint_.channel().ready() || tunnel::is_handshake(payload)) {
    waiting_.emplace_back(payload.begin(), payload.end());
  } else {
    endpoint_.from_outer(payload, peer_, {}, time_ns);
  }
}

void SealedSender::advance(Nanos now_ns) {
  GatewaySender::advance(now_ns);
  if (now_ns < meeting_ns_) return;
  meeting_ns_ = (now_ns / kMeetingNs + 1) * kMeetingNs;
  for (const std::vector<std::uint8_t>& datagram : std::exchange(waiting_, {})) {
    endpoint_.from_outer(datagram, peer_, {}, now_ns);
  }
  endpoint_.advance(now_ns);
}

Nanos SealedSender::next_event_ns() const {
  const Nanos tick_ns = waiting_.empty() ? endpoint_.channel().next_event_ns() : 0;
  return std::min(GatewaySender::next_event_ns(), std::max(tick_ns, meeting_ns_));
}

Nanos SealedSender::next_meeting_ns() const {
  return std::min(GatewaySender::next_meeting_ns(), meeting_ns_);
}

// A clamped SYN has no headroom.
void SealedSender::deliver(tunnel::Bytes packet, Nanos time_ns) {
  std::ranges::copy(packet, room(packet.size()).begin());
  emit_decoded(room(packet.size()), time_ns);
}

}  // namespace burette::host
