// Times the codec beside ISA-L on one core, and prints the rates of source bytes and their ratio.
// bench/codec_bench.py builds it, and makes the manual's table from those lines.
//
// Burette always goes through its whole host interface: headers, bookkeeping and a call of the
// sink. It is lent a generation at a time, or else it is pushed each packet, which it copies. ISA-L
// works in place. Both have buffers of the same layout, and both decoders' results are checked.
#include <endian.h>
#include <isa-l/erasure_code.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <exception>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/wire.hpp"
#include "native/codec.hpp"

namespace {

using namespace burette::codec;
using Bytes = std::vector<std::uint8_t>;

constexpr int kPacketBytes = 1400;
constexpr int kWarmUpPackets = 30'000;
constexpr int kRounds = 301;
constexpr int kSlowRounds = 11;
constexpr int kGenerationsPerRound = 20;

struct Code {
  int size;
  int repair;
};

// A generation's packets, source first, and which of them the decoders get.
struct Workload {
  explicit Workload(Code code) : code(code), packets(code.size + code.repair, Bytes(kPacketBytes)) {
    std::mt19937 random(code.size);
    for (Bytes& packet : packets) std::ranges::generate(packet, std::ref(random));
    for (int i = 0; i < code.size + code.repair; ++i) {
      (i < code.size && i % 10 == 5 ? lost : arrived).push_back(i);
    }
  }

  Code code;
  std::vector<Bytes> packets;
  std::vector<int> lost;
  std::vector<int> arrived;
};

void require(bool condition, const char* fault) {
  if (!condition) throw std::runtime_error(fault);
}

// Each starts a cache line, after one that is spare. An odd number of lines apart, they spread over
// the cache's sets.
class Buffers {
 public:
  explicit Buffers(std::size_t count) : memory_((count + 1) * kStride) {}

  std::uint8_t* operator[](std::size_t index) {
    return &memory_[-reinterpret_cast<std::uintptr_t>(memory_.data()) % 64 + 64 + index * kStride];
  }

  // The packet's last kPacketBytes are the buffer's first.
  std::span<std::uint8_t> fill(std::size_t index, const Bytes& packet) {
    std::uint8_t* start = (*this)[index] + kPacketBytes - packet.size();
    return {start, std::ranges::copy(packet, start).out};
  }

 private:
  static constexpr std::size_t kStride = 1472;
  Bytes memory_;
};

class BuretteCodec : PacketSink {
 public:
  BuretteCodec(const Workload& work, Form form, bool lends)
      : work_(work),
        lends_(lends),
        encoder_(make_encoder({static_cast<unsigned>(work.code.size),
                               static_cast<unsigned>(work.code.repair), UINT64_MAX, 0, 0, 0},
                              *this, form)),
        decoder_(make_decoder({true, UINT64_MAX, 0}, *this, form)),
        buffers_(work.code.size + work.arrived.size()) {
    for (int i = 0; i < work.code.size; ++i) sources_.push_back(buffers_.fill(i, work.packets[i]));
    encode();
    const std::vector<Bytes> wire = std::exchange(kept_, {});
    for (const int i : work.arrived) {
      arrivals_.push_back(buffers_.fill(sources_.size() + arrivals_.size(), wire[i]));
    }
    decode();
    require(std::ranges::equal(kept_, std::span(work.packets).first(work.code.size)),
            "Burette decoded wrong bytes");
    keeping_ = false;
    // Goes once round the stores, so that no round pays for touching a page first.
    for (int i = 0; i < kWarmUpPackets; i += work.code.size) {
      encode();
      decode();
    }
  }

  void encode() { give(*encoder_, sources_); }

  // Replays one generation under a new number each time, so that its input is as warm as ISA-L's.
  void decode() {
    const std::size_t before = accepted_;
    const Tag tag = htobe32(++replays_);
    for (const auto packet : arrivals_)
      std::memcpy(&packet[kHeaderBytes - sizeof tag], &tag, sizeof tag);
    give(*decoder_, arrivals_);
    require(accepted_ - before == static_cast<std::size_t>(work_.code.size),
            "Burette did not deliver a whole generation");
  }

 private:
  using Packets = std::vector<std::span<std::uint8_t>>;

  void give(Coder& coder, const Packets& packets) const {
    if (lends_) return coder.lend(packets, 0);
    for (const auto packet : packets) coder.push(packet, 0);
  }

  void accept(std::span<std::uint8_t> packet, std::uint64_t /*time_ns*/) override {
    ++accepted_;
    if (keeping_) kept_.emplace_back(packet.begin(), packet.end());
  }

  const Workload& work_;
  bool lends_;
  std::unique_ptr<Coder> encoder_;
  std::unique_ptr<Coder> decoder_;
  Buffers buffers_;
  Packets sources_, arrivals_;
  std::vector<Bytes> kept_;
  bool keeping_ = true;
  std::size_t accepted_ = 0;
  unsigned replays_ = 0;
};

class IsalCodec {
 public:
  explicit IsalCodec(const Workload& work)
      : work_(work),
        size_(work.packets.size() - work.code.repair),
        matrix_(work.packets.size() * size_),
        square_(size_ * size_),
        inverse_(size_ * size_),
        rest_(2 * work.lost.size() * kPaddedRow),
        recipes_(work.lost.size() * size_),
        encode_tables_(32 * size_ * work.code.repair),
        decode_tables_(32 * recipes_.size()),
        memory_(work.packets.size() + work.lost.size()) {
    for (std::size_t i = 0; i < work.packets.size() + work.lost.size(); ++i) {
      buffers_.push_back(memory_[i]);
      if (i < size_) memory_.fill(i, work.packets[i]);
    }
    for (std::size_t i = 0; i < size_; ++i) survivors_.push_back(buffers_[work.arrived[i]]);
    const auto [size, repair] = work.code;
    gf_gen_cauchy1_matrix(matrix_.data(), size + repair, size);
    ec_init_tables(size, repair, &matrix_[size_ * size_], encode_tables_.data());
    encode();
    for (const auto way : {&IsalCodec::decode, &IsalCodec::decode_by_submatrix}) {
      (this->*way)();
      for (std::size_t i = 0; i < work.lost.size(); ++i) {
        const std::span made(buffers_[work.packets.size() + i], kPacketBytes);
        require(std::ranges::equal(made, work.packets[work.lost[i]]), "ISA-L decoded wrong bytes");
        std::ranges::fill(made, 0);
      }
    }
  }

  void encode() {
    ec_encode_data(kPacketBytes, work_.code.size, work_.code.repair, encode_tables_.data(),
                   buffers_.data(), &buffers_[size_]);
  }

  void decode() {
    for (std::size_t i = 0; i < size_; ++i) {
      std::copy_n(&matrix_[work_.arrived[i] * size_], size_, &square_[i * size_]);
    }
    require(gf_invert_matrix(square_.data(), inverse_.data(), work_.code.size) == 0,
            "ISA-L found its matrix singular");
    for (std::size_t i = 0; i < work_.lost.size(); ++i) {
      std::copy_n(&inverse_[work_.lost[i] * size_], size_, &recipes_[i * size_]);
    }
    ec_init_tables(work_.code.size, lost(), recipes_.data(), decode_tables_.data());
    decode_with_last_inverse();
  }

  // Inverts only the lost packets' columns of the repair rows. The recipes are that inverse times
  // the rest of those rows, a product that ISA-L's own vector code makes.
  void decode_by_submatrix() {
    const std::size_t count = work_.lost.size();
    const std::size_t kept = size_ - count;
    std::uint8_t* rows[kMaxGenerationSize];
    std::uint8_t* products[kMaxGenerationSize];
    for (std::size_t row = 0; row < count; ++row) {
      const std::uint8_t* repair = &matrix_[work_.arrived[kept + row] * size_];
      for (std::size_t i = 0; i < count; ++i) square_[row * count + i] = repair[work_.lost[i]];
      rows[row] = &rest_[row * kPaddedRow];
      products[row] = &rest_[(count + row) * kPaddedRow];
      for (std::size_t i = 0; i < kept; ++i) rows[row][i] = repair[work_.arrived[i]];
      for (std::size_t i = 0; i < count; ++i) rows[row][kept + i] = i == row;
    }
    require(gf_invert_matrix(square_.data(), inverse_.data(), lost()) == 0,
            "ISA-L found its submatrix singular");
    ec_init_tables(lost(), lost(), inverse_.data(), decode_tables_.data());
    ec_encode_data(kPaddedRow, lost(), lost(), decode_tables_.data(), rows, products);
    for (std::size_t row = 0; row < count; ++row) {
      std::copy_n(products[row], size_, &recipes_[row * size_]);
    }
    ec_init_tables(work_.code.size, lost(), recipes_.data(), decode_tables_.data());
    decode_with_last_inverse();
  }

  void decode_with_last_inverse() {
    ec_encode_data(kPacketBytes, work_.code.size, lost(), decode_tables_.data(), survivors_.data(),
                   &buffers_[work_.packets.size()]);
  }

 private:
  // Holds a row of every code here. On fewer bytes, ISA-L falls back to scalar code.
  static constexpr std::size_t kPaddedRow = 64;

  [[nodiscard]] int lost() const { return static_cast<int>(work_.lost.size()); }

  const Workload& work_;
  std::size_t size_;
  Bytes matrix_, square_, inverse_, rest_, recipes_, encode_tables_, decode_tables_;
  Buffers memory_;
  std::vector<std::uint8_t*> buffers_, survivors_;
};

double rate_gbps(Code code, const auto& one_generation) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kGenerationsPerRound; ++i) one_generation();
  const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
  return 8.0 * kPacketBytes * code.size * kGenerationsPerRound / spent.count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The two take turns, so that both meet the same noise.
void compare(const char* task, Code code, const auto& burette, const auto& isal,
             int rounds = kRounds) {
  std::vector<double> ours;
  std::vector<double> theirs;
  std::vector<double> ratios;
  for (int round = 0; round < rounds; ++round) {
    ours.push_back(rate_gbps(code, burette));
    theirs.push_back(rate_gbps(code, isal));
    ratios.push_back(ours.back() / theirs.back());
  }
  std::printf("%2d+%-3d %-28s %12.1f %10.1f %6.2f\n", code.size, code.repair, task, median(ours),
              median(theirs), median(ratios));
}

}  // namespace

int main() try {
  const Form form = best_form();
  std::printf("form %s, %d-byte packets, medians\n", std::string(name(form)).c_str(), kPacketBytes);
  std::printf("%-6s %-28s %12s %10s %6s\n", "code", "task", "Burette Gb/s", "ISA-L Gb/s", "ratio");
  for (const Code code : {Code{30, 6}, Code{60, 6}, Code{60, 30}}) {
    const Workload work(code);
    BuretteCodec burette(work, form, true);
    BuretteCodec copying(work, form, false);
    IsalCodec isal(work);
    compare("encode", code, [&] { burette.encode(); }, [&] { isal.encode(); });
    compare("encode, copying", code, [&] { copying.encode(); }, [&] { isal.encode(); });
    const auto decode = [&] { burette.decode(); };
    compare("decode, whole inverse", code, decode, [&] { isal.decode(); }, kSlowRounds);
    compare("decode, submatrix inverse", code, decode, [&] { isal.decode_by_submatrix(); });
    compare(
        "decode, copying", code, [&] { copying.decode(); }, [&] { isal.decode_by_submatrix(); });
    compare("decode, inverse given", code, decode, [&] { isal.decode_with_last_inverse(); });
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "codec_bench: %s\n", error.what());
  return 1;
}
