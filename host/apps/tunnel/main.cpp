// burette-tunnel: one end of the tunnel, between a TUN device and a UDP socket that it inherits.
// Without them it runs in virtual time. controlplane/burette/devices/tunnel.py drives it.

#include <sys/prctl.h>

#include "apps/tunnel/recorder.hpp"
#include "apps/tunnel/tun_port.hpp"
#include "apps/tunnel/udp_port.hpp"
#include "apps/tunnel/waiter.hpp"
#include "gateway/requests.hpp"
#include "gateway/sealed/endpoint.hpp"
#include "lib/control/command.hpp"

namespace burette::tunnel {
namespace {

// What a late host makes up at once waits in the modem, for as long as the link stays busy.
constexpr Nanos kLongestBurstNs = 5'000'000;
constexpr Nanos kPauseNs = 100'000;

Bytes as_bytes(const std::string& text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

class Program {
 public:
  Program() {
    offer_settings();
    offer_titrator();
    offer_virtual_time();
    console_.on("status", [this](const Request&, Reply& reply) { report(reply); });
  }

  void run() {
    while (!tun_) {
      if (!console_.serve()) return;
    }
    carry_traffic();
  }

 private:
  void carry_traffic() {
    enum : std::uint8_t { kConsole, kInner, kOuter };
    Waiter<3> waiter({STDIN_FILENO, tun_->fd(), udp_->fd()});
    for (Nanos wake_ns = 0;;) {
      const Nanos slept_ns = monotonic_ns();
      const auto ready = waiter.wait(wake_ns, slept_ns);
      const Nanos now_ns = monotonic_ns();
      // After a pause a packet has probably come alone, so it does not wait while we look for more.
      const bool gathers = now_ns - slept_ns < kPauseNs;
      wake(now_ns);
      if (ready[kInner]) tun_->receive(*endpoint_, now_ns, gathers);
      udp_->flush();
      if (ready[kOuter]) udp_->receive(*endpoint_, now_ns, gathers);
      endpoint_->advance(now_ns);
      if (ready[kConsole] && !console_.serve()) return;
      tun_->flush();
      udp_->flush();
      // Timers that are due close together share a wake-up. An arrival never waits.
      wake_ns = std::max(endpoint_->next_event_ns(), now_ns + slack_ns_);
    }
  }

  void wake(Nanos now_ns) {
    endpoint().gateway().forgo_until(now_ns - std::min(now_ns, slack_ns_ + kLongestBurstNs));
  }

  Endpoint& endpoint() {
    if (!endpoint_) throw std::logic_error("the tunnel has not been started");
    return *endpoint_;
  }

  void offer_settings() {
    console_.on("start", [this](const Request& request, Reply&) {
      if (endpoint_) throw std::logic_error("the tunnel has been started");
      const EndpointSettings settings = EndpointSettings::from(request);
      if (!request.has("tun_fd")) {
        endpoint_ = std::make_unique<Endpoint>(settings, recorder_, recorder_);
        return;
      }
      slack_ns_ = request.number("slack_ns");
      udp_ = std::make_unique<UdpPort>(Descriptor(request.number<int>("udp_fd")));
      auto tun = std::make_unique<TunPort>(Descriptor(request.number<int>("tun_fd")));
      endpoint_ = std::make_unique<Endpoint>(settings, *tun, *udp_);
      tun_ = std::move(tun);
    });
    console_.on("code", [this](const Request& request, Reply&) {
      endpoint().gateway().set_code(host::encoder_settings(request),
                                    host::decoder_settings(request), endpoint().now_ns());
    });
    console_.on("mtu", [this](const Request& request, Reply&) {
      endpoint().set_mtu(request.number("bytes"));
    });
    console_.on("copy_dscp", [this](const Request& request, Reply&) {
      endpoint().set_copies_dscp(request.number<bool>("copies"));
    });
    console_.on("key", [this](const Request& request, Reply&) {
      endpoint().channel().set_key(read_key(request), endpoint().now_ns());
    });
    console_.on("peer", [this](const Request& request, Reply&) {
      endpoint().channel().set_peer(Address::parse(request.text("peer")), endpoint().now_ns());
    });
  }

  // A new titrator is set up on the side, so that no packet meets it half done.
  void offer_titrator() {
    console_.on("prepare_titrator", [this](const Request& request, Reply&) {
      prepared_ = host::make_titrator(request.number("memory_bytes"));
    });
    console_.on("swap_titrator", [this](const Request&, Reply&) {
      endpoint().gateway().titrate(prepared_.get(), endpoint().now_ns());
      titrator_ = std::move(prepared_);
    });
    console_.on("regulate", [this](const Request& request, Reply&) {
      endpoint().gateway().regulate(host::regulator_settings(request), registers(),
                                    endpoint().now_ns());
      if (prepared_) titrator_ = std::move(prepared_);
    });
    console_.on("write", [this](const Request& request, Reply&) {
      registers().write_register(request.number<std::uint32_t>("address"),
                                 request.number<std::uint32_t>("value"));
    });
    console_.on("read", [this](const Request& request, Reply& reply) {
      std::vector<std::uint64_t> words = request.numbers("addresses");
      for (std::uint64_t& word : words) word = registers().read_register(word);
      reply.add("values", words);
    });
  }

  host::RtlBlock& registers() {
    host::RtlBlock* block = prepared_ ? prepared_.get() : titrator_.get();
    if (block == nullptr) throw std::logic_error("the tunnel has no titrator");
    return *block;
  }

  void offer_virtual_time() {
    console_.on("step", [this](const Request& request, Reply& reply) {
      if (tun_) throw std::logic_error("the tunnel runs in real time");
      const Nanos now_ns = request.number("time_ns");
      wake(now_ns);
      if (request.has("packet")) endpoint().from_inner(as_bytes(request.bytes("packet")), now_ns);
      if (request.has("datagram")) {
        const auto traffic_class = request.has("class") ? request.number<std::uint8_t>("class") : 0;
        endpoint().from_outer(as_bytes(request.bytes("datagram")),
                              Address::parse(request.text("sender")), ecn_of(traffic_class),
                              now_ns);
      }
      endpoint().advance(now_ns);
      reply.add("output", recorder_.take()).add("next_ns", endpoint().next_event_ns());
    });
  }

  void report(Reply& reply) {
    reply.add_parts(endpoint().counters()).add_parts(endpoint().gateway().counters());
    reply.add("mtu_bytes", endpoint().mtu_bytes());
    const SecureChannel& channel = endpoint().channel();
    if (const auto& peer = channel.peer()) reply.add("peer", peer->text());
    if (const auto& rejected = channel.last_rejected()) reply.add("rejected", rejected->text());
    if (tun_) reply.add_parts({{"inner", tun_->counters()}, {"outer", udp_->counters()}});
  }

  Console console_;
  Recorder recorder_;
  std::unique_ptr<TunPort> tun_;
  std::unique_ptr<UdpPort> udp_;
  std::unique_ptr<Endpoint> endpoint_;
  std::unique_ptr<host::RtlBlock> titrator_;
  std::unique_ptr<host::RtlBlock> prepared_;
  Nanos slack_ns_ = 0;
};

}  // namespace
}  // namespace burette::tunnel

int main() {
  return burette::run_program("burette-tunnel", [] {
    prctl(PR_SET_DUMPABLE, 0);  // a core file would hold the keys
    burette::tunnel::start_cryptography();
    burette::tunnel::Program().run();
  });
}
