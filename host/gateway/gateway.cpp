#include "gateway/gateway.hpp"

#include <algorithm>
#include <utility>

#include "gateway/udp_frames.hpp"

namespace burette::host {
namespace {

// It knows nothing of its own link, so it takes some care of it.
constexpr Wishes kWishesInAnswer{0, 0, kUsualIntervalUs, 25'000};

// The block code of the same rate whose generation is the window.
codec::EncoderSettings as_block(codec::EncoderSettings code) {
  if (code.window == 0) return code;
  const unsigned repair =
      (code.repair_count * code.window + code.generation_size - 1) / code.generation_size;
  code.repair_count = std::min(repair, codec::kMaxRepairCount);
  code.generation_size = std::exchange(code.window, 0);
  return code;
}

}  // namespace

Gateway::Gateway(const GatewaySettings& settings, Framing& framing)
    : framing_(framing),
      encoder_(codec::make_encoder(as_block(settings.encoder), encoded_)),
      decoder_(codec::make_decoder(settings.decoder, decoded_)),
      own_code_(settings.encoder),
      own_delivery_(settings.decoder),
      exchange_(settings.first_serial) {}

void Gateway::send(const Frame& frame) {
  regulator_ ? regulator_->push(frame) : encoder_->push(ip_packet_of(frame), frame.time_ns);
}

void Gateway::send(std::span<const std::uint8_t> ip_packet, Nanos now_ns) {
  if (!regulator_ || ip_packet.empty()) return encoder_->push(ip_packet, now_ns);
  const auto copy = std::span(frame_).subspan(kEthernetHeaderBytes, ip_packet.size());
  std::ranges::copy(ip_packet, copy.begin());
  regulator_->push({add_ethernet_header(copy, {}), now_ns});
}

void Gateway::release(const Frame& frame, bool is_coded) {
  if (!framing_.transmit_bare(frame, is_coded)) {
    return encoder_->push(ip_packet_of(frame), frame.time_ns);
  }
  exchange_.count_sent(ip_packet_of(frame).size());
  if (regulator_) regulator_->count_sent(ip_packet_of(frame).size(), frame.time_ns);
}

bool Gateway::send_report(const Wishes& wishes, bool is_long, Nanos now_ns) {
  const std::optional<std::uint32_t> number = framing_.next_report_number();
  if (!number) return false;
  send_control(ReportPacket(exchange_.write(wishes, is_long, now_ns), *number).bytes(), now_ns);
  return true;
}

// In this order, the titrator's times never decrease.
void Gateway::send_control(std::span<std::uint8_t> packet, Nanos now_ns) {
  encoder_->advance(now_ns);
  take_encoded(packet, now_ns);
  if (titrator_ != nullptr) titrator_->advance(now_ns);
}

// The published rule reads the headers of UDP over IPv4. The titrator's overhead register charges
// for whatever the framing adds beyond them.
void Gateway::take_encoded(std::span<std::uint8_t> packet, Nanos time_ns) {
  if (titrator_ == nullptr) return transmit(packet, time_ns);
  titrator_->accept(
      {add_ethernet_header(add_udp_headers(packet, {0, 0, kTitratedPort}), {}), time_ns});
}

void Gateway::take_titrated(const Frame& frame) {
  transmit(ip_packet_of(frame).subspan(kOuterBytes), frame.time_ns);
}

void Gateway::transmit(std::span<const std::uint8_t> packet, Nanos time_ns) {
  const std::size_t bytes = framing_.transmit(packet, time_ns);
  if (bytes == 0) return;
  if (regulator_) regulator_->count_sent(bytes, time_ns);
  // The peer's framing keeps keepalives to itself.
  const bool is_keepalive = packet[0] == codec::kControlKind && packet[1] == codec::kKeepalive;
  if (!is_keepalive) exchange_.count_sent(packet.size());
}

void Gateway::advance_sending(Nanos now_ns) {
  regulator_ ? regulator_->advance(now_ns) : encoder_->advance(now_ns);
  if (titrator_ != nullptr) titrator_->advance(now_ns);
}

Nanos Gateway::next_sending_ns() const {
  if (regulator_) return regulator_->next_event_ns();
  return std::min(encoder_->next_event_ns(), titrator_ ? titrator_->next_event_ns() : kNever);
}

Nanos Gateway::next_report_ns() const { return regulator_ ? regulator_->next_report_ns() : kNever; }

void Gateway::tell_rate(std::uint64_t rate_bps, Nanos now_ns) {
  if (regulator_) regulator_->tell(rate_bps, now_ns);
}

void Gateway::forgo_until(Nanos time_ns) {
  if (regulator_) regulator_->forgo_until(time_ns);
}

void Gateway::receive(std::span<const std::uint8_t> packet, Nanos now_ns) {
  const std::optional<Report> report = read_report(packet);
  if (!report) decoder_->push(packet, now_ns);
  // A forged report would pass for one of the peer's packets, and so hide a loss.
  if (!report || hear(*report, now_ns) || framing_.authenticates()) {
    exchange_.count_received(packet.size());
  }
}

void Gateway::receive_lent(std::span<std::uint8_t> packet, Nanos now_ns) {
  if (packet[0] == codec::kControlKind) return receive(packet, now_ns);
  decoder_->lend({&packet, 1}, now_ns);
  exchange_.count_received(packet.size());
}

// An end in another mode answers too, in kind, and delivers as it is asked to.
bool Gateway::hear(const Report& report, Nanos now_ns) {
  const auto [is_believed, echo] = exchange_.hear(report, now_ns);
  if (!is_believed) return false;
  const Wishes& wishes = report.wishes;
  if (regulator_) regulator_->hear(wishes);
  if (regulator_ && echo) regulator_->hear(*echo, now_ns);
  if (wishes.wait_us == 0) return true;
  decoder_->change(codec::Governor::delivery(wishes.wait_us, wishes.pace_kbps), now_ns);
  count_.peer_sets_delivery = 1;
  if (!regulator_) send_report(kWishesInAnswer, report.is_long, now_ns);
  return true;
}

void Gateway::take_decoded(std::span<std::uint8_t> packet, Nanos time_ns) {
  framing_.deliver(packet, time_ns);
}

void Gateway::set_code(const codec::EncoderSettings& encoder, const codec::DecoderSettings& decoder,
                       Nanos now_ns) {
  if (!regulator_) encoder_->change(allows_windows_ ? encoder : as_block(encoder), now_ns);
  own_code_ = encoder;
  if (count_.peer_sets_delivery == 0) decoder_->change(decoder, now_ns);
  own_delivery_ = decoder;
}

void Gateway::allow_windows(bool allows, Nanos now_ns) {
  if (std::exchange(allows_windows_, allows) == allows) return;
  if (regulator_) return regulator_->allow_windows(allows, now_ns);
  if (own_code_.window != 0) set_code(own_code_, own_delivery_, now_ns);
}

void Gateway::titrate(RtlBlock* titrator, Nanos now_ns) {
  if (titrator_ != nullptr) titrator_->advance(now_ns + kDrainNs);
  titrator_ = titrator;
  if (titrator_ == nullptr) return;
  titrator_->connect(titrated_);
  titrator_->advance(now_ns);
}

void Gateway::regulate(const RegulatorSettings& settings, RtlBlock& titrator, Nanos now_ns) {
  if (!regulator_) regulator_.emplace(*encoder_, static_cast<Regulator::Owner&>(*this));
  regulator_->set(settings, titrator, now_ns);
  regulator_->allow_windows(allows_windows_, now_ns);
}

void Gateway::forget_peer(Nanos now_ns) {
  decoder_->advance(now_ns + kDrainNs);
  earlier_decoders_ = decoder_counters();
  decoder_.reset();
  decoder_ = codec::make_decoder(own_delivery_, decoded_);
  count_.peer_sets_delivery = 0;
  exchange_.forget_peer();
}

Counters Gateway::governor_counters() const {
  if (!regulator_) return {};
  codec::GovernorCounters counters = regulator_->counters();
  exchange_.add_counters(counters);
  return named(counters);
}

Counters Gateway::decoder_counters() const {
  Counters counters = decoder_->counters();
  for (std::size_t index = 0; index < earlier_decoders_.size(); ++index) {
    counters[index].second += earlier_decoders_[index].second;
  }
  return counters;
}

std::map<std::string, Counters> Gateway::counters() const {
  return {{"encoder", encoder_->counters()},
          {"decoder", decoder_counters()},
          {"governor", governor_counters()},
          {"gateway", named(count_)}};
}

}  // namespace burette::host
