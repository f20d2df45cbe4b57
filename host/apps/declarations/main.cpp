// Run by the build: writes the counters and settings that the C++ declares, as JSON for the control
// plane, which reads it in controlplane/burette/_declarations.py.

#include <fstream>
#include <initializer_list>
#include <iomanip>

#include "kernels/settings.hpp"
#include "lib/counters.hpp"

#define DECLARE(name, kind, unit, meaning) {#name, #kind, #unit, meaning},

namespace burette {
namespace {

struct Counter {
  const char *name, *kind, *unit, *meaning;
};

void write_counters(std::ostream& out) {
  const char* separator = "";
  const auto part = [&](const char* part, std::initializer_list<Counter> counters) {
    for (const auto& [name, kind, unit, meaning] : counters) {
      out << std::exchange(separator, ",") << "\n[" << std::quoted(part) << ',' << std::quoted(name)
          << ',' << std::quoted(kind) << ',' << std::quoted(unit) << ',' << std::quoted(meaning)
          << ']';
    }
  };
  part("encoder", {BURETTE_ENCODER_COUNTERS(DECLARE)});
  part("decoder", {BURETTE_DECODER_COUNTERS(DECLARE)});
  part("decoder", {BURETTE_DELIVERY_COUNTERS(DECLARE)});
  part("decoder", {BURETTE_ARRIVAL_COUNTERS(DECLARE)});
  part("governor", {BURETTE_GOVERNOR_COUNTERS(DECLARE)});
  part("gateway", {BURETTE_GATEWAY_COUNTERS(DECLARE)});
  part("inner", {BURETTE_ENDPOINT_COUNTERS(DECLARE)});
  part("inner", {BURETTE_TUN_COUNTERS(DECLARE)});
  part("outer", {BURETTE_UDP_COUNTERS(DECLARE)});
  part("channel", {BURETTE_CHANNEL_COUNTERS(DECLARE)});
  part("channel", {BURETTE_PIECE_COUNTERS(DECLARE)});
  part("ports", {BURETTE_RECEIVER_COUNTERS(DECLARE)});
  part("ports", {BURETTE_TRANSMITTER_COUNTERS(DECLARE)});
  part("capture", {BURETTE_CAPTURE_COUNTERS(DECLARE)});
  part("delivered", {BURETTE_CENSUS_COUNTERS(DECLARE)});
  part("exit", {BURETTE_METER_COUNTERS(DECLARE)});
  part("proxy", {BURETTE_PROXY_COUNTERS(DECLARE)});
}

void write_settings(std::ostream& out) {
  constexpr const char* kUnits[] = {"count", "bytes", "nanoseconds", "bps"};
  const char* separator = "";
  codec::EncoderSettings settings{};
  each_knob(settings, [&](auto /*value*/, const codec::Knob& knob) {
    out << std::exchange(separator, ",") << "\n[" << std::quoted(knob.field) << ','
        << std::quoted(knob.key) << ',' << std::quoted(kUnits[static_cast<int>(knob.unit)]) << ','
        << knob.least << ',' << knob.most << ',' << knob.usual << ']';
  });
}

}  // namespace
}  // namespace burette

int main(int count, char** arguments) {
  if (count != 2) return 2;
  std::ofstream out(arguments[1]);
  out << "{\"counters\": [";
  burette::write_counters(out);
  out << "],\n\"coding\": [";
  burette::write_settings(out);
  out << "]}\n" << std::flush;
  return out ? 0 : 1;
}
