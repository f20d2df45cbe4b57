// The input is a script for a stranger who rules the link between two ends: it can invent, alter,
// hold back, repeat and reflect datagrams, while the ends send, wait, restart and get new keys.
// Whatever it does,
//   - only what the peer sealed is opened, and at most once,
//   - an invented, altered or repeated datagram never moves the peer's address,
//   - no nonce is sealed twice under one key,
//   - and once the stranger leaves, traffic flows again.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <set>

#include "gateway/sealed/pieces.hpp"
#include "gateway/sealed/random.hpp"
#include "gateway/sealed/secure_channel.hpp"
#include "gateway/sealed/tcp.hpp"
#include "lib/packets/coalescer.hpp"
#include "lib/packets/headers.hpp"

namespace burette::tunnel {
namespace {

using Datagram = std::vector<std::uint8_t>;

constexpr Nanos kMillisecond = 1'000'000;
constexpr Nanos kTickNs = 200 * kMillisecond;
constexpr Nanos kRekeyNs = 5000 * kMillisecond;

void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", promise);
  std::abort();
}

Address address(std::uint16_t port) {
  Address made;
  made.storage.sin6_port = port;
  return made;
}

// Random keys would make a failing input pass the next time.
std::uint32_t draws = 0;  // in this run, which must repeat

struct End final : SecureChannel::Owner {
  void start(std::optional<Address> peer) {
    channel = std::make_unique<SecureChannel>(
        ChannelSettings{key, peer, kRekeyNs, 0, /*replay_generations=*/64}, *this);
  }

  void send_handshake(Bytes datagram, const Address& /*to*/) override {
    sent.emplace_back(datagram.begin(), datagram.end());
  }
  void send_keepalive(std::span<std::uint8_t> packet, Nanos /*now_ns*/) override { seal(packet); }
  void peer_restarted(Nanos /*now_ns*/) override {}

  void seal(Bytes packet) {
    Datagram datagram(packet.size() + kTagBytes);
    if (channel->seal(packet, datagram.data())) sent.push_back(datagram);
  }

  // The body starts with zeros, so a repeated key and nonce would show as a repeated start.
  void send(std::uint8_t kind, std::uint8_t place, std::uint32_t step) {
    generation += step;
    Datagram packet(codec::kHeaderBytes + 12);
    packet[0] = kind;
    packet[1] = packet[3] = place;
    host::store32(&packet[4], codec::make_tag(0, generation));
    host::store32(&packet[16], ++serial);
    const std::size_t before = sent.size();
    seal(packet);
    if (sent.size() == before) return;
    unopened.insert(packet);
    require(keystreams.emplace(sent.back().begin(), sent.back().begin() + 16).second,
            "a nonce is used once");
  }

  Key key;
  std::unique_ptr<SecureChannel> channel;
  std::vector<Datagram> sent;
  std::set<Datagram> unopened, keystreams, received;
  std::size_t carried = 0;
  std::uint32_t generation = 0;
  std::uint32_t serial = 0;
};

class Script {
 public:
  explicit Script(Bytes input) : input_(input) {
    for (const unsigned side : {0, 1}) restart(side);
    while (!input_.empty()) step();
    require_recovery();
  }

 private:
  std::uint8_t byte() {
    const Bytes taken = bytes(1);
    return taken.empty() ? 0 : taken[0];
  }

  Bytes bytes(std::size_t most) {
    const Bytes taken = input_.first(std::min(most, input_.size()));
    input_ = input_.subspan(taken.size());
    return taken;
  }

  Datagram invented() {
    const Bytes taken = bytes(byte());
    return {taken.begin(), taken.end()};
  }

  Datagram recorded(unsigned side) {
    const std::vector<Datagram>& sent = ends_[side].sent;
    const std::size_t back = byte();
    return sent.empty() ? Datagram{} : sent[sent.size() - 1 - back % sent.size()];
  }

  Datagram altered(Datagram datagram) {
    const std::size_t at = byte();
    const std::uint8_t flips = byte();
    if (flips == 0) datagram.resize(at * at / 6);
    if (at < datagram.size()) datagram[at] ^= flips;
    return datagram;
  }

  void step() {
    const std::uint8_t code = byte();
    const unsigned side = code & 1;
    switch (code / 2 % 10) {
      case 0:
        return inject(side, invented());
      case 1:
        return inject(side, recorded(1 - side));
      case 2:
        return inject(side, altered(recorded(1 - side)));
      case 3:
        return inject(side, recorded(side));
      case 4:
        return carry(side);
      case 5:
        ends_[side].carried = ends_[side].sent.size();
        return;
      case 6:
        return send(side);
      case 7:
        return wait(kMillisecond << byte() % 17);
      case 8:
        return code < 128 ? restart(side) : rotate(side, byte() % 3);
      default:
        return inspect(invented());
    }
  }

  void send(unsigned side) {
    constexpr std::uint8_t kKinds[] = {codec::kSourceKind, codec::kRepairKind, codec::kUncodedKind,
                                       codec::kWindowSourceKind, codec::kWindowRepairKind};
    const std::uint8_t kind = kKinds[byte() % std::size(kKinds)];
    const std::uint8_t place = byte();
    const std::uint32_t step = (byte() ^ 0x80U) - 0x80U;  // -128 to 127
    ends_[side].send(kind, place, step << byte() % 20);
  }

  void restart(unsigned side) {
    ends_[side].start(side == 0 ? std::nullopt : std::optional(address(0)));
  }

  void rotate(unsigned side, std::uint8_t key) {
    ends_[side].key[0] = key;
    ends_[side].channel->set_key(ends_[side].key, now_ns_);
  }

  void wait(Nanos duration_ns) {
    now_ns_ += duration_ns;
    for (End& end : ends_) end.channel->advance(now_ns_);
  }

  void carry(unsigned side) {
    End& sender = ends_[side];
    while (sender.carried < sender.sent.size()) {
      deliver(1 - side, Datagram(sender.sent[sender.carried++]), address(side));
    }
  }

  void inject(unsigned side, const Datagram& datagram) {
    const std::vector<Datagram>& genuine = ends_[1 - side].sent;
    const bool is_first_arrival = std::count(genuine.begin(), genuine.end(), datagram) != 0 &&
                                  !ends_[side].received.contains(datagram);
    const std::optional<Address> before = ends_[side].channel->peer();
    deliver(side, datagram, address(9));
    require(is_first_arrival || ends_[side].channel->peer() == before, "the peer stays put");
  }

  void deliver(unsigned side, const Datagram& datagram, const Address& from) {
    const auto taken = [&] {
      std::uint64_t count = 0;
      for (const auto& [name, value] : ends_[side].channel->counters(now_ns_)) {
        if (name == "handshakes" || name == "opened_packets") count += value;
      }
      return count;
    };
    const std::uint64_t before = taken();
    const Bytes packet = ends_[side].channel->open(datagram, from, now_ns_);
    if (taken() != before) {
      require(ends_[side].received.insert(datagram).second, "a datagram is taken once");
    }
    if (packet.empty()) return;
    require(ends_[1 - side].unopened.erase({packet.begin(), packet.end()}) == 1,
            "what is opened was sealed, and is opened once");
  }

  // The parsers of inner packets and of pieces, which anyone on the Internet can reach.
  void inspect(Datagram packet) {
    if (is_piece(packet)) {
      const Bytes joined = joiner_->add(packet, {}).datagram;
      require(joined.empty() || joined.size() == host::load16(&packet[6]), "a whole has its size");
    }
    if (ecn_of(traffic_class(packet)) != Ecn::kIncapable) set_ecn(packet, Ecn::kCongested);
    clamp_mss(packet, 1280);
    if (coalescer_.empty()) coalescer_.use(joined_);
    if (!coalescer_.add(packet) && !coalescer_.empty()) coalescer_.take();
  }

  void settle(Nanos first_wait_ns) {
    for (const Nanos wait_ns : {first_wait_ns, kTickNs, kTickNs, kTickNs}) {
      wait(wait_ns);
      for (const unsigned side : {0, 1}) carry(side);
    }
  }

  void require_flow(std::uint8_t kind, std::uint32_t generations) {
    for (const unsigned side : {0, 1}) {
      End& end = ends_[side];
      end.unopened.clear();
      end.send(kind, 0, generations);
      require(end.unopened.size() == 1, "an end sends again");
      carry(side);
      require(end.unopened.empty(), "traffic flows again");
    }
  }

  void require_recovery() {
    rotate(1, ends_[0].key[0]);
    // The second replaces keys whose generations the script has scattered.
    for (int round = 0; round < 2; ++round) settle(kRekeyNs + kTickNs);
    require_flow(codec::kSourceKind, 1);
    // One and a half wraps on, no generation passes for one from before a restart.
    for (int leap = 0; leap < 4; ++leap) {
      require_flow(codec::kSourceKind, 3 << 21);
      settle(kTickNs);
      require_flow(codec::kSourceKind, 1);
    }
    require_flow(codec::kRepairKind, 0);
  }

  Bytes input_;
  Nanos now_ns_ = 0;
  std::array<End, 2> ends_;
  std::unique_ptr<Joiner> joiner_ = std::make_unique<Joiner>();
  host::Coalescer coalescer_{/*joins_udp=*/true};
  Datagram joined_ = Datagram(4000);  // small enough to fill
};

}  // namespace
}  // namespace burette::tunnel

void burette::tunnel::draw_secret(void* out, std::size_t bytes) {
  std::generate_n(static_cast<std::uint8_t*>(out), bytes, std::mt19937(++draws));
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace burette::tunnel;
  start_cryptography();
  draws = 0;
  const Script script({data, size});
  return 0;
}
