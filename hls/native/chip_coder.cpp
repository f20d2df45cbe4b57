// Does what a design must do around the chip's kernels: frames packets, ticks, and counts.
#include "native/chip_coder.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

#include "chip/messages.hpp"
#include "native/chip_library.hpp"
#include "native/forms.hpp"

namespace burette::codec {
namespace {

using chip::Event;

const chip::Library& load(const std::string& file) {
  void* const handle = dlopen(file.c_str(), RTLD_NOW);
  const void* const library = handle != nullptr ? dlsym(handle, "burette_chip_1") : nullptr;
  if (library == nullptr) throw std::invalid_argument(dlerror());
  return *static_cast<const chip::Library*>(library);
}

void require(bool holds, const std::string& limit) {
  if (!holds) throw std::invalid_argument("The chip's coder " + limit + ".");
}

class ChipCoder : public Coder {
 protected:
  ChipCoder(const chip::Library& library, std::unique_ptr<chip::Kernel> kernel, PacketSink& sink)
      : kernel_(std::move(kernel)),
        sink_(sink),
        beat_bytes_(library.beat_bytes),
        in_(kDescriptorBytes + padded(kLongestBytes)),
        out_(kHeadroomBytes +
             std::size_t{2} * (library.rows + 2) * (library.max_packet_bytes + 32)) {}

  virtual void note(std::uint64_t notice) = 0;

  void serve(std::span<const std::uint8_t> packet, std::uint64_t now_ns) {
    now_ns_ = std::max(now_ns_, now_ns);
    const auto bytes = static_cast<unsigned>(std::min(packet.size(), kLongestBytes));
    const std::uint64_t descriptor = chip::arrival(bytes, now_ns_);
    std::memcpy(in_.data(), &descriptor, kDescriptorBytes);
    std::copy_n(packet.begin(), bytes, in_.begin() + kDescriptorBytes);
    std::span out = std::span(out_).subspan(kHeadroomBytes);
    out = out.first(kernel_->serve(std::span(in_).first(kDescriptorBytes + padded(bytes)), out));
    while (!out.empty()) {
      std::uint64_t notice = 0;
      std::memcpy(&notice, out.data(), kDescriptorBytes);
      const unsigned sent_bytes = chip::bytes_of(notice);
      ++events_.at(chip::event_of(notice));
      bytes_.at(chip::event_of(notice)) += sent_bytes;
      note(notice);
      if (sent_bytes != 0) sink_.accept(out.subspan(kDescriptorBytes, sent_bytes), now_ns_);
      out = out.subspan(kDescriptorBytes + padded(sent_bytes));
    }
  }

  std::uint64_t now_ns_ = 0;
  std::array<std::uint64_t, chip::kEvents> events_{}, bytes_{};

 private:
  static constexpr std::size_t kDescriptorBytes = 8, kLongestBytes = 0xffff;

  [[nodiscard]] std::size_t padded(std::size_t bytes) const {
    return (bytes + beat_bytes_ - 1) / beat_bytes_ * beat_bytes_;
  }

  std::unique_ptr<chip::Kernel> kernel_;
  PacketSink& sink_;
  std::size_t beat_bytes_;
  std::vector<std::uint8_t> in_, out_;
};

class ChipEncoder final : public ChipCoder {
 public:
  ChipEncoder(const chip::Library& library, const chip::EncoderSettings& settings, PacketSink& sink)
      : ChipCoder(library, library.encoder(settings), sink), timeout_ns_(settings.timeout_ns) {}

  void push(std::span<const std::uint8_t> packet, std::uint64_t now_ns) override {
    advance(now_ns);
    events_[chip::kTruncated] += packet.empty();
    serve(packet, now_ns);
  }

  void advance(std::uint64_t now_ns) override {
    if (is_open_ && close_ns_ <= now_ns) serve({}, close_ns_);
  }

  [[nodiscard]] std::uint64_t next_event_ns() const override {
    return is_open_ ? close_ns_ : kNeverNs;
  }

  [[nodiscard]] NamedCounters counters() const override {
    EncoderCounters count{};
    count.source_packets = events_[chip::kSource];
    count.source_bytes = bytes_[chip::kSource];
    count.repair_packets = events_[chip::kRepair];
    count.repair_bytes = bytes_[chip::kRepair];
    count.uncoded_packets = events_[chip::kUncoded];
    count.uncoded_bytes = bytes_[chip::kUncoded];
    count.short_generations = events_[chip::kShortGeneration];
    count.generations = events_[chip::kGeneration] + count.short_generations;
    count.dropped_truncated = events_[chip::kTruncated];
    count.dropped_oversize = events_[chip::kOversize];
    return named(count);
  }

 private:
  void note(std::uint64_t notice) override {
    const Event event = chip::event_of(notice);
    if (event == chip::kGeneration || event == chip::kShortGeneration) is_open_ = false;
    if (event == chip::kSource && !std::exchange(is_open_, true)) {
      close_ns_ = after(now_ns_, timeout_ns_);
    }
  }

  std::uint64_t timeout_ns_;
  bool is_open_ = false;
  std::uint64_t close_ns_ = 0;
};

class ChipDecoder final : public ChipCoder {
 public:
  ChipDecoder(const chip::Library& library, PacketSink& sink)
      : ChipCoder(library, library.decoder(), sink) {}

  void push(std::span<const std::uint8_t> packet, std::uint64_t now_ns) override {
    ++received_;
    events_[chip::kTruncated] += packet.empty();
    serve(packet, now_ns);
  }

  void advance(std::uint64_t /*now_ns*/) override {}
  [[nodiscard]] std::uint64_t next_event_ns() const override { return kNeverNs; }

  [[nodiscard]] NamedCounters counters() const override {
    DecoderCounters count{};
    count.received_packets = received_;
    count.source_packets = events_[chip::kSource];
    count.repair_packets = events_[chip::kRepairTaken];
    count.uncoded_packets = events_[chip::kUncoded];
    count.dropped_truncated = events_[chip::kTruncated];
    count.dropped_oversize = events_[chip::kOversize];
    count.dropped_unknown = events_[chip::kUnknown];
    count.dropped_duplicate = events_[chip::kDuplicate];
    count.dropped_late = events_[chip::kLate];
    count.dropped_surplus = events_[chip::kSurplus];
    count.dropped_inconsistent = events_[chip::kInconsistent];
    count.recovered_packets = events_[chip::kRecovered];
    count.failed_recoveries = events_[chip::kFailedRecovery];
    const std::uint64_t numbered = count.source_packets + count.recovered_packets;
    count.delivery.delivered_packets = numbered + count.uncoded_packets;
    count.delivery.unrecovered_packets = std::max<std::uint64_t>(span_, numbered) - numbered;
    return named(count);
  }

 private:
  void note(std::uint64_t notice) override {
    const Event event = chip::event_of(notice);
    if (event != chip::kSource && event != chip::kRecovered) return;
    const std::uint16_t sequence = chip::sequence_of(notice);
    int step = static_cast<std::int16_t>(sequence - newest_);
    if (span_ == 0 || std::abs(step) >= int{kMaxGap}) step = 1;  // a new stream
    if (step > 0) {
      newest_ = sequence;
      span_ += step;
    }
    span_ = std::max<std::int64_t>(span_, 1 - step);
  }

  std::uint64_t received_ = 0;
  std::int64_t span_ = 0;  // of the sequence numbers that were delivered
  std::uint16_t newest_ = 0;
};

}  // namespace

std::unique_ptr<Coder> load_chip_encoder(const std::string& file, const EncoderSettings& settings,
                                         PacketSink& sink) {
  check(settings);
  const chip::Library& library = load(file);
  require(settings.repair_count <= library.rows,
          "makes at most " + std::to_string(library.rows) + " repair packets for a generation");
  require(settings.window == 0, "has no window");
  require(settings.interleave == 1, "does not interleave");
  require(settings.defer_generations == 0 && settings.defer_ns == 0 &&
              settings.repair_pace_bps == 0 && settings.least_repair == 0,
          "does not defer, pace or add to its repair");
  const chip::EncoderSettings inputs{static_cast<std::uint8_t>(settings.generation_size),
                                     static_cast<std::uint8_t>(settings.repair_count),
                                     static_cast<std::uint16_t>(settings.threshold_bytes),
                                     std::min(settings.timeout_ns, chip::kLongestTimeoutNs),
                                     make_tag(settings.run, settings.first_generation),
                                     settings.first_sequence};
  return std::make_unique<ChipEncoder>(library, inputs, sink);
}

std::unique_ptr<Coder> load_chip_decoder(const std::string& file, const DecoderSettings& settings,
                                         PacketSink& sink) {
  require(!settings.in_order, "delivers each packet at once, and cannot keep their order");
  return std::make_unique<ChipDecoder>(load(file), sink);
}

}  // namespace burette::codec
