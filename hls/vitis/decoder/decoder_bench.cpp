// Checks decoder_top on the model's packets. A top keeps its state, so the cases form one stream.
#include "vitis/bench.hpp"

using namespace bench;
using DecoderBench = Bench<burette::codec::DecoderSettings, burette::vitis::DecoderStatus>;

template <>
void DecoderBench::call() {
  decoder_top(in_, out_, settings, serial_, status, next_event_ns);
}

namespace {

constexpr std::uint64_t kWaitNs = 5'000'000;

void pass_source(DecoderBench& top, const Generation& generation, unsigned index) {
  top.push(generation.source(index));
  top.expect(generation.packets[index]);
}

void waits_for_settings(DecoderBench& top) {
  top.start("no settings");
  top.call_idle();
  top.check("the serial in force", top.status.serial, 0);
  top.check("next_event_ns", top.next_event_ns, kNever);
}

void passes_and_recovers_every_alignment(DecoderBench& top, Numbering& numbering) {
  top.start("alignments");
  top.configure({false, 0, 0});
  for (const unsigned size : awkward_sizes()) {
    const Generation generation = numbering.next({size, size});
    pass_source(top, generation, 0);
    top.push(generation.repair(size));
    top.expect(generation.packets[1]);
  }
  top.check("the serial in force", top.status.serial, top.serial());
  top.check("recovered_packets", top.status.counters.recovered_packets, awkward_sizes().size());
}

// Loses every third packet, so it takes several passes to make them.
void recovers_in_order(DecoderBench& top, const Generation& generation) {
  top.configure({true, kWaitNs, 0});
  unsigned lost = 0;
  for (unsigned index = 0; index < generation.packets.size(); ++index) {
    index % 3 == 0 ? static_cast<void>(++lost) : top.push(generation.source(index));
  }
  for (unsigned key = 0; key < lost; ++key) {
    top.expect_nothing();
    top.push(generation.repair(key));
  }
  for (const Bytes& packet : generation.packets) top.expect(packet);
}

void gives_up_a_gap_on_a_tick_and_paces(DecoderBench& top, Numbering& numbering) {
  top.start("timeout");
  top.configure({true, kWaitNs, 8'000'000});
  const Generation generation = numbering.next({100, 200, 300});
  top.push(generation.source(1));
  top.settings.max_wait_ns = 1;  // with no new serial
  top.push(generation.source(2));
  const std::uint64_t due_ns = top.now_ns + kWaitNs;
  top.check("next_event_ns", top.next_event_ns, due_ns);
  top.tick(due_ns - 1);
  top.expect_nothing();
  top.tick(due_ns + kWaitNs);
  top.expect(generation.packets[1], due_ns);
  top.expect(generation.packets[2], due_ns + 200'000);  // 200 bytes at 1 MB/s
  top.check("unrecovered_packets", top.status.counters.delivery.unrecovered_packets, 1);
  top.check("next_event_ns", top.next_event_ns, kNever);
}

void survives_bad_packets(DecoderBench& top, Numbering& numbering) {
  top.start("bad packets");
  Generation generation = numbering.next({300, 56, 70});
  pass_source(top, generation, 0);
  top.push(generation.source(0));
  top.push(header(0, 1, 0, 0));
  top.push(joined(header(9, 0, 0, 0), random_packet(100)));
  top.push(joined(header(0, 0, 0, 0), random_packet(1537)));
  top.expect_nothing();
  const burette::codec::DecoderCounters counters = top.status.counters;
  top.check("dropped_duplicate", counters.dropped_duplicate, 1);
  top.check("dropped_truncated", counters.dropped_truncated, 1);
  top.check("dropped_unknown", counters.dropped_unknown, 1);
  top.check("dropped_oversize", counters.dropped_oversize, 1);
  top.check("misframed_packets", top.status.misframed_packets, 0);
  top.push(generation.source(1), 8 + 200);
  generation.packets[1].resize(200);
  top.expect(generation.packets[1]);
  top.push(joined(generation.source(2), random_packet(300)), 8 + 70);
  top.expect(generation.packets[2]);
  top.check("misframed_packets", top.status.misframed_packets, 2);
}

void delivers_an_uncoded_packet(DecoderBench& top) {
  top.start("uncoded");
  const Bytes packet = random_packet(60);
  top.push(joined(header(3, 0, 0, 0), packet));
  top.expect(packet);
}

// Behind a gap that is never filled, more packets come than the decoder can hold.
void releases_in_order_for_room(DecoderBench& top, Numbering& numbering, unsigned size,
                                unsigned room) {
  top.start("no room");
  top.configure({true, kWaitNs, 0});
  numbering.next({size});
  std::vector<Bytes> held;
  while (held.size() < room + 10) {
    const Generation generation = numbering.next({size});
    held.push_back(generation.packets[0]);
    top.push(generation.source(0));
    top.check("that there is output", top.has_output(), held.size() > room);
  }
  for (const Bytes& packet : held) top.expect(packet);
}

}  // namespace

int main() {
  static DecoderBench top;
  Numbering numbering;
  waits_for_settings(top);
  passes_and_recovers_every_alignment(top, numbering);
  top.start("17 packets");
  recovers_in_order(top, numbering.next(awkward_sizes()));
  gives_up_a_gap_on_a_tick_and_paces(top, numbering);
  survives_bad_packets(top, numbering);
  delivers_an_uncoded_packet(top);
  top.start("255 packets");
  recovers_in_order(top, numbering.next(std::vector<unsigned>(255, 70)));
  releases_in_order_for_room(top, numbering, 1, 4096 - 1);  // the window, less the gap
  // The ring, less what a generation can recover, at 25 beats a packet.
  releases_in_order_for_room(top, numbering, 1536, (32'768 - 256 * 25 - 8) / 25);
  return top.finish();
}
