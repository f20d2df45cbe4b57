// Chooses a form at run time, checks settings, and names the counters.
#include "native/codec.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "native/forms.hpp"

namespace burette::codec {
namespace {

// Null if this machine cannot run the form.
const Makers* find_makers(Form form) {
#if defined(__x86_64__)
  if (form == Form::kAvx2 && __builtin_cpu_supports("avx2")) return &kAvx2Makers;
  if (form == Form::kGfni && __builtin_cpu_supports("gfni") && __builtin_cpu_supports("avx512bw")) {
    return &kGfniMakers;
  }
#elif defined(__aarch64__)
  if (form == Form::kNeon) return &kNeonMakers;
#endif
  return form == Form::kPortable ? &kPortableMakers : nullptr;
}

const Makers& makers(Form form) {
  if (const Makers* found = find_makers(form)) return *found;
  throw std::invalid_argument("This processor cannot run the codec's " + std::string(name(form)) +
                              " form. Use " + std::string(name(best_form())) + ".");
}

bool check_range(const char* setting, unsigned value, unsigned least, unsigned most) {
  if (value >= least && value <= most) return true;
  throw std::invalid_argument("The encoder's " + std::string(setting) + " of " +
                              std::to_string(value) + " is out of range. Use " +
                              std::to_string(least) + " to " + std::to_string(most) + ".");
}

NamedCounters named(const DeliveryCounters& counters) {
  return {BURETTE_DELIVERY_COUNTERS(BURETTE_COUNTER_ENTRY)};
}

}  // namespace

std::vector<Form> runnable_forms() {
  std::vector<Form> forms;
  for (const Form form : {Form::kPortable, Form::kNeon, Form::kAvx2, Form::kGfni}) {
    if (find_makers(form) != nullptr) forms.push_back(form);
  }
  return forms;
}

Form best_form() { return runnable_forms().back(); }

std::string_view name(Form form) {
  constexpr std::string_view kNames[] = {"portable", "avx2", "gfni", "neon"};
  return kNames[static_cast<std::size_t>(form)];
}

void check(const EncoderSettings& settings) { in_range(settings, check_range); }

std::unique_ptr<HostEncoder> make_encoder(const EncoderSettings& settings, PacketSink& sink,
                                          Form form) {
  check(settings);
  return makers(form).encoder(settings, sink);
}

std::unique_ptr<HostDecoder> make_decoder(const DecoderSettings& settings, PacketSink& sink,
                                          Form form) {
  return makers(form).decoder(settings, sink);
}

NamedCounters named(const EncoderCounters& counters) {
  return {BURETTE_ENCODER_COUNTERS(BURETTE_COUNTER_ENTRY)};
}

NamedCounters named(const DecoderCounters& counters) {
  NamedCounters all{BURETTE_DECODER_COUNTERS(BURETTE_COUNTER_ENTRY)};
  std::ranges::copy(named(counters.delivery), std::back_inserter(all));
  return all;
}

NamedCounters summed(NamedCounters first, const NamedCounters& second) {
  for (std::size_t index = 0; index < first.size(); ++index)
    first[index].second += second[index].second;
  return first;
}

}  // namespace burette::codec
