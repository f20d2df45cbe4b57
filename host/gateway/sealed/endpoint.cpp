#include "gateway/sealed/endpoint.hpp"

#include <algorithm>

#include "gateway/requests.hpp"
#include "gateway/sealed/tcp.hpp"

namespace burette::tunnel {

namespace {

// A repair packet is the longest that a packet gives rise to.
constexpr std::size_t kOverheadBytes = codec::kRepairPrefixBytes + kTagBytes;

std::size_t datagram_bytes_for(std::size_t mtu_bytes) {
  return std::min<std::size_t>(mtu_bytes, codec::kMaxPacketBytes) + kOverheadBytes;
}

// Repair and control packets carry none.
Bytes inner_packet_of(Bytes packet) {
  const bool has_one = packet[0] != codec::kControlKind && !codec::is_repair(packet[0]);
  return has_one ? packet.subspan(codec::kHeaderBytes) : Bytes{};
}

std::size_t ip_header_bytes(const Address& address) {
  return address.is_ipv6() ? host::kIpv6HeaderBytes : host::kIpv4HeaderBytes;
}

}  // namespace

Key read_key(const Request& request) {
  const std::string text = request.bytes("key");
  if (text.size() != kKeyBytes) throw std::invalid_argument("a key has 32 bytes");
  Key key;
  std::ranges::copy(text, key.begin());
  return key;
}

EndpointSettings EndpointSettings::from(const Request& request) {
  EndpointSettings settings{{}, host::gateway_settings(request)};
  settings.channel.key = read_key(request);
  settings.channel.longest_datagram_bytes = datagram_bytes_for(request.number("mtu_bytes"));
  if (request.has("peer")) settings.channel.peer = Address::parse(request.text("peer"));
  settings.channel.rekey_ns = request.number("rekey_ns");
  settings.channel.epoch_ns = request.number("epoch_ns");
  return settings;
}

Endpoint::Endpoint(const EndpointSettings& settings, InnerPort& inner, OuterPort& outer)
    : inner_(inner),
      outer_(outer),
      channel_(settings.channel, *this),
      gateway_(settings.gateway, *this) {}

void Endpoint::set_mtu(std::size_t mtu_bytes) {
  channel_.path().set_ceiling(datagram_bytes_for(mtu_bytes));
  channel_.heartbeat().wake(now_ns_);
}

std::size_t Endpoint::mtu_bytes() const { return channel_.path().found_bytes() - kOverheadBytes; }

void Endpoint::from_inner(Bytes packet, Nanos now_ns) {
  if (is_own(packet)) return void(++count_.dropped_own);
  channel_.heartbeat().count_traffic(now_ns);
  if (!channel_.ready()) return void(++count_.dropped_no_peer);
  if (packet.size() > (channel_.peer_is_current() ? codec::kMaxPacketBytes : mtu_bytes())) {
    return void(++count_.dropped_too_big);
  }
  ++count_.accepted_packets;
  count_.accepted_bytes += packet.size();
  gateway_.send(clamped(packet), now_ns);
}

// Where a route leads them back in, they would go round for ever.
bool Endpoint::is_own(Bytes packet) const {
  const std::optional<Address>& peer = channel_.peer();
  if (!peer) return false;
  const std::size_t udp = ip_header_bytes(*peer);
  const Bytes ip = peer->ip();
  return packet.size() > udp + host::kUdpHeaderBytes &&
         packet[peer->is_ipv6() ? 6 : 9] == host::kProtocolUdp &&
         packet[0] >> 4 == (peer->is_ipv6() ? 6 : 4) &&
         host::load16(&packet[udp + 2]) == ntohs(peer->storage.sin6_port) &&
         std::ranges::equal(packet.subspan(udp - ip.size(), ip.size()), ip);
}

// The decoder still needs the bytes that it lends.
std::span<std::uint8_t> Endpoint::copied(Bytes packet) {
  if (packet.data() != copy_.data()) std::ranges::copy(packet, copy_.begin());
  return std::span(copy_).first(packet.size());
}

Bytes Endpoint::clamped(Bytes packet) {
  if (!is_syn(packet)) return packet;
  const auto copy = copied(packet);
  count_.clamped_packets += clamp_mss(copy, mtu_bytes());
  return copy;
}

// The first revision would drop the link's marks, so it gets RFC 6040's compatibility mode.
std::uint8_t Endpoint::outer_class(Bytes packet) const {
  return traffic_class(inner_packet_of(packet)) &
         (copied_bits_ | (channel_.peer_is_current() ? kEcnBits : 0));
}

// The regulator's overhead charges for the tag and the outer headers.
std::size_t Endpoint::transmit(Bytes packet, Nanos time_ns) {
  const std::size_t bytes = packet.size() + kTagBytes;
  const std::optional<Address>& peer = channel_.peer();
  if (!peer) return ++count_.dropped_no_peer, 0;
  if (packet[0] != codec::kControlKind) {  // as a probe must cross whole, or not at all
    if (bytes > channel_.path().safe_bytes() && channel_.peer_is_current()) {
      return transmit_in_pieces(packet, *peer, time_ns);
    }
    channel_.path().count_sent(bytes);
  }
  if (!channel_.seal(packet, outer_.reserve(bytes))) return 0;
  outer_.send(bytes, *peer, outer_class(packet), time_ns);
  return packet.size();
}

std::size_t Endpoint::transmit_in_pieces(Bytes packet, const Address& to, Nanos time_ns) {
  if (!channel_.seal(packet, uncut_.data())) return 0;
  ++cut_.split_packets;
  const std::size_t envelope_bytes = ip_header_bytes(to) + host::kUdpHeaderBytes;
  std::size_t charged_bytes = 0;
  cutter_.cut(Bytes(uncut_).first(packet.size() + kTagBytes), channel_.path().safe_bytes(),
              [&](Bytes header, Bytes body) {
                const std::size_t bytes = header.size() + body.size();
                std::ranges::copy(body, std::ranges::copy(header, outer_.reserve(bytes)).out);
                outer_.send(bytes, to, outer_class(packet), time_ns);
                charged_bytes += envelope_bytes + bytes;
              });
  return charged_bytes - envelope_bytes - kTagBytes;
}

// It is the nonce, so it must not repeat under a key.
std::optional<std::uint32_t> Endpoint::next_report_number() {
  return channel_.ready() ? std::optional(channel_.next_control()) : std::nullopt;
}

void Endpoint::from_outer(Bytes datagram, const Address& from, Ecn ecn, Nanos now_ns) {
  now_ns_ = now_ns;
  // A stranger's pieces would push out the peer's.
  const bool is_whole = !is_piece(datagram) || channel_.peer() != from;
  if (!is_whole) {
    const Joiner::Joined joined = joiner_.add(datagram, ecn);
    if (joined.datagram.empty()) return;
    datagram = joined.datagram;
    ecn = joined.ecn;
  }
  const std::span<std::uint8_t> packet = channel_.open(datagram, from, now_ns, is_whole);
  gateway_.allow_windows(channel_.peer_is_current(), now_ns);
  if (packet.empty()) return;
  if (const Bytes inner = inner_packet_of(packet); !inner.empty()) marks_.add(inner, ecn, now_ns);
  gateway_.receive_lent(packet, now_ns);
}

void Endpoint::deliver(std::span<std::uint8_t> packet, Nanos time_ns) {
  if (const std::optional<Ecn> mark = marks_.take(packet, time_ns)) {
    if (ecn_of(traffic_class(packet)) == Ecn::kIncapable) return void(++count_.dropped_congested);
    count_.marked_packets += mark == Ecn::kCongested;
    set_ecn(packet = copied(packet), *mark);
  }
  ++count_.delivered_packets;
  count_.delivered_bytes += packet.size();
  inner_.deliver(clamped(packet), time_ns);
}

void Endpoint::advance(Nanos now_ns) {
  now_ns_ = now_ns;
  gateway_.advance_sending(now_ns);
  channel_.advance(now_ns);
  gateway_.advance_receiving(now_ns);
}

Nanos Endpoint::next_event_ns() const {
  return std::min(
      {gateway_.next_sending_ns(), gateway_.next_receiving_ns(), channel_.next_event_ns()});
}

void Endpoint::send_handshake(Bytes datagram, const Address& to) {
  std::ranges::copy(datagram, outer_.reserve(datagram.size()));
  outer_.send(datagram.size(), to, 0, now_ns_);
}

void Endpoint::send_keepalive(std::span<std::uint8_t> packet, Nanos now_ns) {
  gateway_.send_control(packet, now_ns);
}

std::map<std::string, Counters> Endpoint::counters() const {
  return {{"inner", named(count_)}, {"channel", joined(channel_.counters(now_ns_), named(cut_))}};
}

}  // namespace burette::tunnel
