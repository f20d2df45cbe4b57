// Plays a script from standard input to one coder, and writes all that happens to standard output.
//
//   codec_driver forms
//   codec_driver encode FORM SIZE REPAIR TIMEOUT_NS RUN GENERATION SEQUENCE
//                            INTERLEAVE THRESHOLD_BYTES DEFER_GENERATIONS DEFER_NS
//                            LEAST_REPAIR WINDOW
//   codec_driver decode FORM IN_ORDER MAX_WAIT_NS PACE_BPS
//
// FORM may also be the file of a library with the chip's kernels.
//
// Both streams are records: a kind, a number and a length, 64 bits each, then that many bytes.
// A change of settings has the same numbers as the command line, 64 bits each. A call to hurry
// has one. Packets that are gathered wait for the next call to lend, and have no answer.
#include <algorithm>
#include <array>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "native/chip_coder.hpp"
#include "native/codec.hpp"
#include "tests/allocations.hpp"

namespace {

using namespace burette::codec;

enum Kind : std::uint64_t {
  kPacket,
  kAdvance,
  kNextEvent,
  kCounter,
  kChange,
  kHurry,
  kGather,
  kLend
};

struct Record {
  Kind kind;
  std::uint64_t number;
  std::uint64_t bytes;
};

void write(Kind kind, std::uint64_t number, const auto& data) {
  const Record record{kind, number, data.size()};
  std::fwrite(&record, sizeof record, 1, stdout);
  std::fwrite(data.data(), 1, data.size(), stdout);
}

struct Printer : PacketSink {
  void accept(std::span<std::uint8_t> packet, std::uint64_t time_ns) override {
    write(kPacket, time_ns, packet);
    // Uses all that a sink may, so that a coder which counts on these bytes fails its tests.
    std::fill_n(packet.data() - kHeadroomBytes, kHeadroomBytes, 0xa5);
  }
};

using Numbers = std::array<std::uint64_t, 12>;

EncoderSettings encoder_settings(const Numbers& numbers) {
  const auto narrow = [&](std::size_t i) { return static_cast<unsigned>(numbers[i]); };
  EncoderSettings settings{narrow(0),  narrow(1),
                           numbers[2], static_cast<std::uint8_t>(numbers[3]),
                           narrow(4),  static_cast<std::uint16_t>(numbers[5]),
                           narrow(6),  narrow(7),
                           narrow(8),  numbers[9]};
  settings.least_repair = narrow(10);
  settings.window = narrow(11);
  return settings;
}

DecoderSettings decoder_settings(const Numbers& numbers) {
  return {numbers[0] != 0, numbers[1], numbers[2]};
}

template <class Settings>
void play(Coder& coder, Settings (*settings_from)(const Numbers&)) {
  using namespace std::string_view_literals;
  std::uint64_t by_coder = 0;
  std::vector<std::vector<std::uint8_t>> buffers;
  std::vector<std::span<std::uint8_t>> gathered;
  for (Record record{}; std::fread(&record, sizeof record, 1, stdin) == 1;) {
    // Of the exact size, so that the sanitizer sees any read past its end.
    std::vector<std::uint8_t> packet(record.bytes);
    if (!packet.empty() && std::fread(packet.data(), packet.size(), 1, stdin) != 1) {
      throw std::runtime_error("The script ends inside a packet.");
    }
    if (record.kind == kGather) {
      auto& buffer =
          buffers.emplace_back(kLentHeadroomBytes + packet.size() + kLentTailroomBytes, 0x5a);
      gathered.push_back(std::span(buffer).subspan(kLentHeadroomBytes, packet.size()));
      std::ranges::copy(packet, gathered.back().begin());
      continue;
    }
    const std::uint64_t before = allocations();
    Numbers numbers{};
    std::copy_n(packet.begin(), std::min(packet.size(), sizeof numbers),
                reinterpret_cast<std::uint8_t*>(numbers.data()));
    if (record.kind == kPacket) {
      coder.push(packet, record.number);
    } else if (record.kind == kLend) {
      coder.lend(gathered, record.number);
      for (auto& buffer : buffers) std::ranges::fill(buffer, 0x5a);  // for builds with no sanitizer
      buffers.clear();
      gathered.clear();
    } else if (record.kind == kChange) {
      dynamic_cast<Adjustable<Settings>&>(coder).change(settings_from(numbers), record.number);
    } else if (record.kind == kHurry) {
      dynamic_cast<HostEncoder&>(coder).hurry(numbers[0], record.number);
    } else {
      coder.advance(record.number);
    }
    write(kNextEvent, coder.next_event_ns(), ""sv);
    by_coder += allocations() - before;
  }
  for (const auto& [counter, value] : coder.counters()) write(kCounter, value, counter);
  write(kCounter, by_coder, "allocations"sv);
}

}  // namespace

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.at(0) == "forms") {
    for (const Form form : runnable_forms()) std::puts(std::string(name(form)).c_str());
    return 0;
  }
  Printer printer;
  Form form = best_form();
  for (const Form other : {Form::kPortable, Form::kAvx2, Form::kGfni, Form::kNeon}) {
    if (name(other) == words.at(1)) form = other;
  }
  Numbers numbers{};
  for (std::size_t i = 2; i < words.size(); ++i) numbers.at(i - 2) = std::stoull(words[i]);
  const bool is_chip = words[1].starts_with('/');
  if (words[0] == "decode") {
    const DecoderSettings settings = decoder_settings(numbers);
    play(*(is_chip ? load_chip_decoder(words[1], settings, printer)
                   : make_decoder(settings, printer, form)),
         decoder_settings);
  } else {
    const EncoderSettings settings = encoder_settings(numbers);
    play(*(is_chip ? load_chip_encoder(words[1], settings, printer)
                   : make_encoder(settings, printer, form)),
         encoder_settings);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
