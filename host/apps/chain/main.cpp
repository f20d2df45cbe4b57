// burette-host: runs the kernels and the Verilated RTL between Linux interfaces, in real time.
// The control plane assembles stages into paths; controlplane/burette/devices/host.py shows how.

#include <map>
#include <stdexcept>

#include "apps/chain/event_loop.hpp"
#include "apps/chain/fixed_code.hpp"
#include "apps/chain/gateway_stages.hpp"
#include "apps/chain/player.hpp"
#include "gateway/requests.hpp"
#include "lib/control/command.hpp"
#include "lib/os/scheduling.hpp"
#include "lib/stages/capture.hpp"
#include "lib/stages/census.hpp"
#include "lib/stages/delay_meter.hpp"
#include "lib/stages/scheduled_block.hpp"
#include "lib/stages/terrestrial.hpp"

namespace burette::host {
namespace {

constexpr int kPriority = 10;

OuterAddresses outer_addresses(const Request& request) {
  return {request.number<std::uint32_t>("source"), request.number<std::uint32_t>("destination"),
          request.number<std::uint16_t>("port")};
}

class Host {
 public:
  Host() {
    offer_assembly();
    offer_registers();
    offer_virtual_time();
    offer_measurements();
  }

  void run() { loop_.run(console_); }

 private:
  template <typename Kind = Stage>
  Kind& stage(const std::string& name) {
    const auto found = stages_.find(name);
    Kind* stage = found == stages_.end() ? nullptr : dynamic_cast<Kind*>(found->second.get());
    if (stage == nullptr) throw std::invalid_argument("there is no such stage as " + name);
    return *stage;
  }

  ScheduledBlock& block(const Request& request) {
    return stage<ScheduledBlock>(request.text("stage"));
  }

  Path& path(const Request& request) { return *paths_.at(request.text("path")); }

  std::unique_ptr<Stage> make_stage(const Request& request) {
    const std::string& kind = request.text("kind");
    if (kind == "link" || kind == "titrator") {
      const auto make = kind == "link" ? make_link : make_titrator;
      return std::make_unique<ScheduledBlock>(make(request.number("memory_bytes")));
    }
    if (kind == "encoder") {
      return std::make_unique<EncoderStage>(encoder_settings(request), outer_addresses(request),
                                            request.bytes("chip"));
    }
    if (kind == "decoder") {
      return std::make_unique<DecoderStage>(decoder_settings(request), outer_addresses(request),
                                            request.bytes("chip"));
    }
    if (kind == "adaptive_sender") {
      return std::make_unique<BareSender>(gateway_settings(request), regulator_settings(request),
                                          block(request).registers(), outer_addresses(request));
    }
    if (kind == "tunnel_sender") {
      tunnel::start_cryptography();
      return std::make_unique<SealedSender>(tunnel::EndpointSettings::from(request),
                                            regulator_settings(request), block(request).registers(),
                                            outer_addresses(request));
    }
    if (kind == "adaptive_receiver") {
      return std::make_unique<GatewayReceiver>(stage<GatewaySender>(request.text("sender")),
                                               outer_addresses(request));
    }
    if (kind == "terrestrial") return make_terrestrial(request);
    if (kind == "census") return std::make_unique<Census>();
    if (kind == "delay_start") return std::make_unique<DelayStart>(request.number("packets"));
    if (kind == "delay_end") {
      return std::make_unique<DelayEnd>(stage<DelayStart>(request.text("start")),
                                        histograms_[request.text("name")]);
    }
    if (kind == "capture") {
      return std::make_unique<Capture>(request.bytes("file"),
                                       request.number<std::uint32_t>("snap_bytes"),
                                       request.number("epoch_ns"));
    }
    throw std::invalid_argument("there is no such kind of stage as " + kind);
  }

  std::unique_ptr<Stage> make_terrestrial(const Request& request) {
    std::vector<Stage*> lines;
    for (const std::string& name : request.texts("lines")) {
      lines.push_back(name == "none" ? nullptr : &stage(name));
    }
    using enum Terrestrial::ServerIs;
    return std::make_unique<Terrestrial>(
        request.number<bool>("server_is_source") ? kSource : kDestination, lines);
  }

  std::unique_ptr<Path> make_path(const Request& request) {
    std::vector<Stage*> stages;
    for (const std::string& name : request.texts("stages")) stages.push_back(&stage(name));
    if (!request.has("input")) return std::make_unique<Path>(stages, nullptr, nullptr);
    return std::make_unique<Path>(
        stages, std::make_unique<Receiver>(request.bytes("input"), request.number("ring_frames")),
        std::make_unique<Transmitter>(request.bytes("output"), request.number<bool>("joins"),
                                      histograms_["lateness"]));
  }

  void offer_assembly() {
    console_.on("stage", [this](const Request& request, Reply&) {
      stages_.emplace(request.text("name"), make_stage(request));
    });
    console_.on("route", [this](const Request& request, Reply&) {
      const std::string address = request.bytes("address");
      stage<Terrestrial>(request.text("stage"))
          .route({reinterpret_cast<const std::uint8_t*>(address.data()), address.size()},
                 request.number("line"));
    });
    console_.on("path", [this](const Request& request, Reply&) {
      const auto [added, is_new] = paths_.emplace(request.text("path"), make_path(request));
      if (is_new && !request.has("input")) player_.add(*added->second);
    });
    console_.on("start", [this](const Request& request, Reply& reply) {
      std::vector<Path*> live;
      for (const auto& [name, path] : paths_) {
        if (path->receiver() != nullptr) live.push_back(path.get());
      }
      loop_.start(live, {request.number("slack_ns"), request.number("patience_ns")});
      reply.add("real_time_priority", request_punctuality(kPriority));
    });
  }

  void offer_registers() {
    console_.on("write", [this](const Request& request, Reply& reply) {
      reply.add("time_ns", block(request).time_ns());
      block(request).registers().write_register(request.number<std::uint32_t>("address"),
                                                request.number<std::uint32_t>("value"));
    });
    console_.on("read", [this](const Request& request, Reply& reply) {
      RtlBlock& registers = block(request).registers();
      std::vector<std::uint64_t> words = request.numbers("addresses");
      for (std::uint64_t& word : words) word = registers.read_register(word);
      reply.add("values", words);
    });
    console_.on("schedule", [this](const Request& request, Reply&) {
      ScheduledBlock& scheduled = block(request);
      const std::vector<std::uint64_t> words = request.numbers("writes");
      for (std::size_t at = 0; at + 2 < words.size(); at += 3) {
        scheduled.schedule(words[at], {static_cast<std::uint32_t>(words[at + 1]),
                                       static_cast<std::uint32_t>(words[at + 2])});
      }
    });
    console_.on("play", [this](const Request& request, Reply&) {
      block(request).play(request.number("start_ns"), request.number("period_ns"));
    });
    console_.on("schedule_rates", [this](const Request& request, Reply&) {
      auto& sender = stage<GatewaySender>(request.text("stage"));
      const std::vector<std::uint64_t> words = request.numbers("steps");
      for (std::size_t at = 0; at + 1 < words.size(); at += 2) {
        sender.schedule_rate(words[at], words[at + 1]);
      }
    });
    console_.on("play_rates", [this](const Request& request, Reply&) {
      stage<GatewaySender>(request.text("stage"))
          .play_rates(request.number("start_ns"), request.number("period_ns"));
    });
  }

  void offer_virtual_time() {
    console_.on("feed", [this](const Request& request, Reply&) {
      const std::string frame = request.bytes("frame");
      player_.feed(path(request),
                   {{reinterpret_cast<const std::uint8_t*>(frame.data()), frame.size()},
                    request.number("time_ns")});
    });
    console_.on("advance", [this](const Request& request, Reply&) {
      player_.advance(path(request), request.number("time_ns"));
    });
  }

  void offer_measurements() {
    console_.on("counters", [this](const Request& request, Reply& reply) {
      reply.add_counters(request.has("path") ? path(request).counters()
                                             : stage(request.text("stage")).counters());
    });
    console_.on("tunnel_counters", [this](const Request& request, Reply& reply) {
      reply.add_parts(stage<SealedSender>(request.text("stage")).endpoint().counters());
    });
    console_.on("histogram", [this](const Request& request, Reply& reply) {
      reply.add("bins", histograms_[request.text("name")].take());
    });
    console_.on("usage", [](const Request&, Reply& reply) {
      reply.add("cpu_ns", clock_ns(CLOCK_PROCESS_CPUTIME_ID)).add("time_ns", monotonic_ns());
    });
    console_.on("codec", [](const Request&, Reply& reply) {
      reply.add("form", codec::name(codec::best_form()));
    });
  }

  Console console_;
  EventLoop loop_;
  Player player_;
  std::map<std::string, Histogram> histograms_;
  std::map<std::string, std::unique_ptr<Stage>> stages_;
  std::map<std::string, std::unique_ptr<Path>> paths_;
};

}  // namespace
}  // namespace burette::host

int main() {
  return burette::run_program("burette-host", [] { burette::host::Host().run(); });
}
