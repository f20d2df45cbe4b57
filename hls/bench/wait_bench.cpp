// Plays a sequence of losses between the encoder and the decoder, in virtual time, and prints the
// residual loss and the in-order wait. bench/memory_code_bench.py makes the manual's tables from
// it.
//
//   wait_bench STEP REPAIR WINDOW LIMIT PACKETS < LOSSES
//
// LOSSES has a byte for each packet on the link, not zero if it is lost, and repeats. The link is
// always busy, and a source or repair packet takes one packet time on it. A packet's wait runs from
// when it arrived, or would have, until its delivery. LIMIT is the decoder's, in packet times.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <exception>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "native/codec.hpp"

namespace {

using namespace burette::codec;

constexpr std::uint64_t kPacketTimeNs = 1000;
constexpr std::uint64_t kNoTimeoutNs = 1'000'000'000;
// Sent after the packets that count, so that those get their repair and run out their limit.
constexpr std::uint64_t kTailPackets = 1000;

// The first word keeps it from being IP, so all packets are one flow. The last shows a wrong
// repair.
using Packet = std::array<std::uint64_t, 3>;
Packet numbered(std::uint64_t number) { return {0, number, (number + 1) * 0x9e3779b97f4a7c15}; }

class Receiver : public PacketSink {
 public:
  explicit Receiver(std::uint64_t counted) : counted_(counted) {}

  void expect(std::uint64_t due_ns) { due_ns_.push_back(due_ns); }

  void accept(std::span<std::uint8_t> bytes, std::uint64_t time_ns) override {
    Packet packet{};
    std::memcpy(packet.data(), bytes.data(), std::min(bytes.size(), sizeof packet));
    const std::uint64_t number = packet[1];
    if (bytes.size() != sizeof packet || packet != numbered(number) || number >= due_ns_.size()) {
      throw std::runtime_error("the decoder delivered wrong bytes");
    }
    const std::uint64_t due_ns = std::exchange(due_ns_[number], kDelivered);
    if (due_ns == kDelivered) throw std::runtime_error("the decoder delivered a packet twice");
    if (number < newest_) return;  // its gap was given up, so it counts as lost
    newest_ = number;
    if (number < counted_) waits_.push_back((time_ns - due_ns) / kPacketTimeNs);
  }

  void print() {
    if (waits_.empty()) throw std::runtime_error("no packet was delivered");
    std::uint64_t total = 0;
    for (const std::uint32_t wait : waits_) total += wait;
    const auto p99 = waits_.begin() + static_cast<std::ptrdiff_t>(waits_.size() * 99 / 100);
    std::ranges::nth_element(waits_, p99);
    std::cout << "in_order " << waits_.size() << "\ntotal_wait " << total << "\np99_wait " << *p99
              << '\n';
  }

 private:
  static constexpr std::uint64_t kDelivered = UINT64_MAX;

  std::uint64_t counted_;
  std::vector<std::uint64_t> due_ns_;
  std::vector<std::uint32_t> waits_;  // of the packets that came in order
  std::uint64_t newest_ = 0;
};

class Link : public PacketSink {
 public:
  Link(std::string losses, Coder& decoder) : losses_(std::move(losses)), decoder_(decoder) {
    if (losses_.empty()) throw std::runtime_error("standard input has no losses");
  }

  void accept(std::span<std::uint8_t> packet, std::uint64_t /*time_ns*/) override {
    if (losses_[sent_ % losses_.size()] == 0) decoder_.push(packet, free_ns());
    ++sent_;
  }

  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  [[nodiscard]] std::uint64_t free_ns() const { return sent_ * kPacketTimeNs; }

 private:
  std::string losses_;
  Coder& decoder_;
  std::uint64_t sent_ = 0;
};

}  // namespace

int main(int count, char** words) try {
  if (count != 6) throw std::runtime_error("give STEP REPAIR WINDOW LIMIT PACKETS");
  EncoderSettings code{};
  code.generation_size = std::stoul(words[1]);
  code.repair_count = std::stoul(words[2]);
  code.window = std::stoul(words[3]);
  code.timeout_ns = kNoTimeoutNs;
  const std::uint64_t limit = std::stoull(words[4]);
  const std::uint64_t packets = std::stoull(words[5]);

  Receiver receiver(packets);
  const auto decoder = make_decoder({true, limit * kPacketTimeNs, 0}, receiver);
  Link link({std::istreambuf_iterator<char>(std::cin), {}}, *decoder);
  const auto encoder = make_encoder(code, link);
  const std::uint64_t sources = packets + limit + kTailPackets;
  for (std::uint64_t number = 0; number < sources; ++number) {
    const Packet packet = numbered(number);
    receiver.expect(link.free_ns());
    encoder->push({reinterpret_cast<const std::uint8_t*>(packet.data()), sizeof packet},
                  link.free_ns());
  }
  if (link.sent() - sources != sources / code.generation_size * code.repair_count) {
    throw std::runtime_error("the encoder's overhead is not the code's");
  }
  receiver.print();
} catch (const std::exception& error) {
  std::fprintf(stderr, "wait_bench: %s\n", error.what());
  return 1;
}
