// Reads a gateway's settings from a request, as controlplane/burette/devices/code.py sends them.
#pragma once

#include "gateway/gateway.hpp"
#include "kernels/settings.hpp"
#include "lib/control/command.hpp"

namespace burette::host {

inline codec::EncoderSettings encoder_settings(const Request& request) {
  codec::EncoderSettings settings{};
  each_knob(settings, [&]<typename Number>(Number& value, const codec::Knob& knob) {
    value = static_cast<Number>(request.has(knob.field) ? request.number(knob.field) : knob.usual);
  });
  if (request.has("run")) {
    settings.run = request.number<std::uint8_t>("run");
    settings.first_generation = request.number<std::uint32_t>("first_generation");
  }
  return settings;
}

inline codec::DecoderSettings decoder_settings(const Request& request) {
  return {request.number<bool>("in_order"), request.number("max_wait_ns"),
          request.number("pace_bps")};
}

inline RegulatorSettings regulator_settings(const Request& request) {
  RegulatorSettings settings{
      {request.number("rate_bps"), request.number("ceiling_bps")},
      request.number<std::uint32_t>("overhead_bytes"),
      {request.numbers("ladder_rates_bps"), request.numbers("ladder_addresses"),
       request.numbers("ladder_values")}};
  if (settings.rate == RateSettings{}) throw std::invalid_argument("a pinned rate cannot be 0");
  return settings;
}

inline GatewaySettings gateway_settings(const Request& request) {
  return {encoder_settings(request), decoder_settings(request),
          request.number<std::uint32_t>("first_serial")};
}

}  // namespace burette::host
