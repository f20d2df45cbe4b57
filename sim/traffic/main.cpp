// burette-traffic: both ends of an experiment's traffic, with a foot in each network namespace.
// controlplane/burette/testbed/traffic.py drives it.

#include <sched.h>

#include <limits>
#include <list>
#include <optional>

#include "common/command.hpp"
#include "common/scheduling.hpp"
#include "common/sockets.hpp"
#include "traffic/channel.hpp"
#include "traffic/flow_sizes.hpp"
#include "traffic/prober.hpp"
#include "traffic/server.hpp"

namespace burette::traffic {
namespace {

constexpr std::uint16_t kServerPort = 5001;
constexpr std::uint16_t kProbePort = 5002;

void enter(int namespace_fd) {
  check(setns(namespace_fd, CLONE_NEWNET), "cannot enter a namespace");
}

Descriptor probe_socket(const std::string& own, const std::string& other) {
  Descriptor socket = open_socket(AF_INET, SOCK_DGRAM);
  const sockaddr_in local = ipv4_address(own, kProbePort);
  const sockaddr_in remote = ipv4_address(other, kProbePort);
  check(bind(socket.get(), as_sockaddr(local), sizeof local), "cannot bind the probes");
  check(connect(socket.get(), as_sockaddr(remote), sizeof remote), "cannot aim the probes");
  return socket;
}

LogNormalSizes flow_sizes(const Request& request, std::uint32_t channel) {
  return {{request.real("median_bytes"), request.real("sigma"), request.real("largest_bytes")},
          request.number<std::uint32_t>("seed"),
          channel};
}

class Traffic {
 public:
  Traffic() {
    console_.on("open", [this](const Request& request, Reply&) { open(request); });
    console_.on("channels", [this](const Request& request, Reply&) {
      for (std::uint32_t channel = 0; channel < request.number("count"); ++channel) {
        channels_.emplace_back(poller_, address_, flow_sizes(request, channel), background_);
      }
    });
    console_.on("bulk", [this](const Request&, Reply&) {
      const auto endless = [] { return std::numeric_limits<std::uint64_t>::max(); };
      channels_.emplace_back(poller_, address_, endless, bulk_);
    });
    console_.on("sample", [this](const Request&, Reply& reply) { sample(reply); });
  }

  void run() {
    bool open = true;
    Callback on_input([&] { open = console_.serve(); });
    poller_.watch(STDIN_FILENO, EPOLLIN, on_input);
    while (open) poller_.dispatch();
  }

 private:
  void open(const Request& request) {
    const std::string& world = request.text("world_address");
    const std::string& island = request.text("island_address");
    address_ = ipv4_address(world, kServerPort);
    enter(request.number<int>("world_namespace"));
    server_.emplace(poller_, address_);
    Descriptor world_probes = probe_socket(world, island);
    // Clients open their sockets as they go, so the process stays on the island.
    enter(request.number<int>("island_namespace"));
    prober_.emplace(poller_, std::move(world_probes), probe_socket(island, world),
                    request.number("probe_interval_ns"));
    request_punctuality(1);
  }

  void sample(Reply& reply) {
    if (!server_ || !prober_) throw std::logic_error("traffic is not open");
    reply.add("time_ns", monotonic_ns())
        .add("background_bytes", background_.bytes)
        .add("bulk_bytes", bulk_.bytes)
        .add("completed_flows", background_.completed_flows)
        .add("failed_flows", background_.failed_flows + bulk_.failed_flows)
        .add("probes_sent", prober_->sent())
        .add("probe_answers", prober_->take_answers())
        .add("congestion_control", server_->congestion_control());
  }

  Console console_;
  Poller poller_;
  sockaddr_in address_{};
  std::optional<Server> server_;
  std::optional<Prober> prober_;
  std::list<Channel> channels_;
  Downloads background_;
  Downloads bulk_;
};

}  // namespace
}  // namespace burette::traffic

int main() {
  return burette::run_program("burette-traffic", [] { burette::traffic::Traffic().run(); });
}
