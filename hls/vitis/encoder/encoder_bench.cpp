// Checks encoder_top against the model. A top keeps its state, so the cases form one stream.
#include "vitis/bench.hpp"

using namespace bench;
using Settings = burette::codec::EncoderSettings;
using EncoderBench = Bench<Settings, burette::vitis::EncoderStatus>;

template <>
void EncoderBench::call() {
  encoder_top(in_, out_, settings, serial_, status, next_event_ns);
}

namespace {

constexpr std::uint64_t kTimeoutNs = 5'000'000;

Settings code(unsigned size, unsigned repair) {
  const Numbering first;
  return {size, repair,           kTimeoutNs,
          kRun, first.generation, static_cast<std::uint16_t>(first.sequence)};
}

void pass_sources(EncoderBench& top, const Generation& generation) {
  for (unsigned index = 0; index < generation.packets.size(); ++index) {
    top.expect_nothing();
    top.push(generation.packets[index]);
    top.expect(generation.source(index));
  }
}

void pass_whole(EncoderBench& top, const Generation& generation, unsigned repair) {
  pass_sources(top, generation);
  for (unsigned key = 0; key < repair; ++key) top.expect(generation.repair(key));
}

void waits_for_usable_settings(EncoderBench& top) {
  top.start("no settings");
  top.settings = code(2, 1);
  top.call_idle();
  top.configure(code(0, 1));
  top.call_idle();
  top.check("the serial in force", top.status.serial, 0);
  top.check("next_event_ns", top.next_event_ns, kNever);
}

void codes_every_alignment(EncoderBench& top, Numbering& numbering) {
  top.start("alignments");
  top.configure(code(2, 1));
  std::uint64_t longest_bytes = 0;
  for (const unsigned size : awkward_sizes()) {
    pass_whole(top, numbering.next({size, 1}), 1);
    longest_bytes += size;
  }
  const std::uint64_t generations = awkward_sizes().size();
  top.check("the serial in force", top.status.serial, top.serial());
  top.check("source_packets", top.status.counters.source_packets, 2 * generations);
  top.check("repair_bytes", top.status.counters.repair_bytes, longest_bytes + 12 * generations);
}

// Four repair packets are summed as the sources pass, and the rest from the store.
void makes_more_repair_than_one_pass_holds(EncoderBench& top, Numbering& numbering) {
  top.start("17+10");
  top.configure(code(17, 10));
  pass_whole(top, numbering.next(awkward_sizes()), 10);
}

void closes_a_short_generation_on_a_tick(EncoderBench& top, Numbering& numbering) {
  top.start("timeout");
  const Generation generation = numbering.next({100, 40, 700});
  pass_sources(top, generation);
  const std::uint64_t due_ns = top.now_ns + kTimeoutNs;
  top.check("next_event_ns", top.next_event_ns, due_ns);
  top.tick(due_ns - 1);
  top.expect_nothing();
  top.tick(due_ns + 99);
  for (unsigned key = 0; key < 2; ++key) top.expect(generation.repair(key), due_ns);  // 10 * 3 / 17
  top.check("next_event_ns", top.next_event_ns, kNever);
}

void takes_settings_only_whole_and_in_range(EncoderBench& top, Numbering& numbering) {
  top.start("settings");
  top.configure(code(2, 1));
  pass_whole(top, numbering.next({30, 31}), 1);
  const std::uint32_t in_force = top.serial();
  top.settings.repair_count = 2;  // with no new serial
  pass_whole(top, numbering.next({30, 31}), 1);
  Settings too_deep = code(129, 1);
  too_deep.interleave = 2;
  top.configure(too_deep);
  pass_whole(top, numbering.next({30, 31}), 1);
  top.check("the serial in force", top.status.serial, in_force);
}

void survives_bad_packets(EncoderBench& top, Numbering& numbering) {
  top.start("bad packets");
  top.push(random_packet(1537));
  top.expect_nothing();
  top.check("dropped_oversize", top.status.counters.dropped_oversize, 1);
  top.check("misframed_packets", top.status.misframed_packets, 0);
  Generation generation = numbering.next({64, 70});
  const Bytes cut_short = generation.packets[0];
  generation.packets[0].resize(200);
  top.push(cut_short, 200);
  top.expect(generation.source(0));
  top.push(joined(generation.packets[1], random_packet(300)), 70);
  top.expect(generation.source(1));
  top.expect(generation.repair(0));
  top.check("misframed_packets", top.status.misframed_packets, 2);
}

void interleaves_defers_and_paces(EncoderBench& top, Numbering& numbering) {
  top.start("options");
  Settings settings = code(2, 1);
  settings.interleave = 2;
  settings.threshold_bytes = 50;
  settings.defer_ns = 1000;
  settings.repair_pace_bps = 8'000'000;
  top.configure(settings);
  const Bytes small = random_packet(49);
  top.push(small);
  top.expect(joined(header(3, 0, Numbering{}.generation, Numbering{}.generation), small));
  Generation block[] = {numbering.next({136, 50}), numbering.next({60, 90})};
  block[1].first_sequence -= 1;
  block[0].stride = block[1].stride = 2;
  for (unsigned i = 0; i < 4; ++i) {
    top.push(block[i % 2].packets[i / 2]);
    top.expect(block[i % 2].source(i / 2));
  }
  top.expect_nothing();
  const std::uint64_t due_ns = top.now_ns + 1000;
  top.tick(due_ns + kTimeoutNs);
  top.expect(block[0].repair(0), due_ns);
  top.expect(block[1].repair(0), due_ns + 200'000);  // 136 bytes and an envelope of 64, at 1 MB/s
}

void holds_the_largest_generation(EncoderBench& top, Numbering& numbering) {
  top.start("255+5");
  top.configure(code(255, 5));
  pass_whole(top, numbering.next(std::vector<unsigned>(255, 1536)), 5);
}

// Each generation's repair takes 510 of the queue's 8,192 beats, and asks first for the 6,375 that
// it might take. So the fifth pushes out the first.
void sends_deferred_repair_early_for_room(EncoderBench& top, Numbering& numbering) {
  top.start("full queue");
  Settings settings = code(1, 255);
  settings.defer_ns = 1000;
  top.configure(settings);
  std::vector<Generation> stream;
  for (unsigned i = 0; i < 5; ++i) {
    stream.push_back(numbering.next({20}));
    pass_sources(top, stream.back());
  }
  const unsigned forced = 255;
  top.check("forced_packets", top.status.counters.forced_packets, forced);
  for (unsigned i = 0; i < 5 * 255; ++i) {
    if (i == forced) top.tick(top.now_ns + 1000);
    top.expect(stream[i / 255].repair(i % 255));
  }
}

}  // namespace

int main() {
  static EncoderBench top;
  Numbering numbering;
  waits_for_usable_settings(top);
  codes_every_alignment(top, numbering);
  makes_more_repair_than_one_pass_holds(top, numbering);
  closes_a_short_generation_on_a_tick(top, numbering);
  takes_settings_only_whole_and_in_range(top, numbering);
  survives_bad_packets(top, numbering);
  interleaves_defers_and_paces(top, numbering);
  holds_the_largest_generation(top, numbering);
  sends_deferred_repair_early_for_room(top, numbering);
  return top.finish();
}
