// Plays a script from standard input to one coder, and writes all that happens to standard output.
//
//   codec_driver forms
//   codec_driver encode FORM SIZE REPAIR TIMEOUT_NS RUN GENERATION SEQUENCE
//   codec_driver decode FORM IN_ORDER MAX_WAIT_NS PACE_BPS
//
// Both streams are records: a kind, a number and a length, 64 bits each, then that many bytes.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "host/codec.hpp"

namespace {

using namespace burette::codec;

enum Kind : std::uint64_t { kPacket, kAdvance, kNextEvent, kCounter };

struct Record {
  Kind kind;
  std::uint64_t number;
  std::uint64_t bytes;
};

std::uint64_t allocations = 0;

void write(Kind kind, std::uint64_t number, const auto& data) {
  const Record record{kind, number, data.size()};
  std::fwrite(&record, sizeof record, 1, stdout);
  std::fwrite(data.data(), 1, data.size(), stdout);
}

struct Printer : PacketSink {
  void accept(std::span<std::uint8_t> packet, std::uint64_t time_ns) override {
    write(kPacket, time_ns, packet);
    // Uses all that a sink may, so that a coder which counts on these bytes fails its tests.
    std::fill_n(packet.data() - kHeadroomBytes, kHeadroomBytes + packet.size(), 0xa5);
  }
};

std::unique_ptr<Coder> make_coder(const std::vector<std::string>& words, PacketSink& sink) {
  Form form = best_form();
  for (const Form other : {Form::kPortable, Form::kAvx2, Form::kGfni, Form::kNeon}) {
    if (name(other) == words.at(1)) form = other;
  }
  const auto number = [&](std::size_t i) -> std::uint64_t { return std::stoull(words.at(i)); };
  if (words[0] == "decode") return make_decoder({number(2) != 0, number(3), number(4)}, sink, form);
  return make_encoder(
      {static_cast<unsigned>(number(2)), static_cast<unsigned>(number(3)), number(4),
       static_cast<std::uint8_t>(number(5)), static_cast<std::uint32_t>(number(6)),
       static_cast<std::uint16_t>(number(7))},
      sink, form);
}

void play(Coder& coder) {
  using namespace std::string_view_literals;
  std::uint64_t by_coder = 0;
  for (Record record{}; std::fread(&record, sizeof record, 1, stdin) == 1;) {
    // Of the exact size, so that the sanitizer sees any read past its end.
    std::vector<std::uint8_t> packet(record.bytes);
    if (!packet.empty() && std::fread(packet.data(), packet.size(), 1, stdin) != 1) {
      throw std::runtime_error("The script ends inside a packet.");
    }
    const std::uint64_t before = allocations;
    if (record.kind == kPacket) {
      coder.push(packet, record.number);
    } else {
      coder.advance(record.number);
    }
    write(kNextEvent, coder.next_event_ns(), ""sv);
    by_coder += allocations - before;
  }
  for (const auto& [counter, value] : coder.counters()) write(kCounter, value, counter);
  write(kCounter, by_coder, "allocations"sv);
}

}  // namespace

void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.at(0) == "forms") {
    for (const Form form : runnable_forms()) std::puts(std::string(name(form)).c_str());
    return 0;
  }
  Printer printer;
  play(*make_coder(words, printer));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
