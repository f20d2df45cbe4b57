// Drives a top through its ports alone, and compares every transfer with what a bench expects.
// It prints the first 20 differences. The same bench serves in C simulation and co-simulation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "vitis/bench_model.hpp"
#include "vitis/tops.hpp"

namespace bench {

using burette::vitis::Stream;
using burette::vitis::Transfer;

constexpr std::uint64_t kNever = UINT64_MAX;
// Late enough that a time needs all of its 64 bits.
constexpr std::uint64_t kStart = 0xfedcba9800000000;

// Each side of the sizes at which a packet, bare or after 8 or 12 bytes, takes another transfer.
inline std::vector<unsigned> awkward_sizes() {
  return {1, 51, 52, 53, 56, 57, 63, 64, 65, 116, 117, 120, 121, 128, 129, 1535, 1536};
}

template <class Settings, class Status>
class Bench {
 public:
  void start(const char* name) {
    check("transfers left over", out_.size(), 0);
    while (!out_.empty()) out_.read();
    case_ = name;
  }

  void check(const char* what, std::uint64_t found, std::uint64_t expected) {
    ++checks_;
    if (found == expected) return;
    std::printf("FAIL %s: %s is %llu, not %llu\n", case_, what,
                static_cast<unsigned long long>(found), static_cast<unsigned long long>(expected));
    if (++failures_ == 20) std::exit(1);
  }

  void configure(const Settings& wanted) {
    settings = wanted;
    ++serial_;
  }

  // Fills the last transfer with junk, and puts junk in TUSER after the first.
  void push(const Bytes& packet, std::size_t claimed_size) {
    for (std::size_t start = 0; start == 0 || start < packet.size(); start += 64) {
      Transfer transfer;
      for (int i = 0; i < 64; ++i) {
        const bool is_kept = start + i < packet.size();
        transfer.data.range(8 * i + 7, 8 * i) = is_kept ? packet[start + i] : 0xee;
        transfer.keep.range(i, i) = is_kept;
      }
      transfer.strb = transfer.keep;
      transfer.user.range(15, 0) = start == 0 ? claimed_size : 7;
      transfer.user.range(79, 16) = start == 0 ? now_ns : kNever;
      transfer.last = start + 64 >= packet.size();
      in_.write(transfer);
    }
    call();
    check("transfers left unread", in_.size(), 0);
  }

  void push(const Bytes& packet) { push(packet, packet.size()); }

  void tick(std::uint64_t time_ns) {
    now_ns = time_ns;
    push({});
  }

  // With nothing to read, which only a top without settings may be asked to do.
  void call_idle() { call(); }

  void expect(const Bytes& packet) { expect(packet, now_ns); }

  void expect(const Bytes& packet, std::uint64_t time_ns) {
    for (std::size_t start = 0; start < packet.size(); start += 64) {
      if (out_.empty()) return check("the number of bytes that came", start, packet.size());
      const Transfer transfer = out_.read();
      for (int i = 0; i < 64; ++i) {
        const bool is_kept = start + i < packet.size();
        check("a byte of TDATA", transfer.data.range(8 * i + 7, 8 * i).to_uint64(),
              is_kept ? packet[start + i] : 0);
        check("a bit of TKEEP", transfer.keep.range(i, i).to_uint64(), is_kept);
      }
      check("TSTRB", transfer.strb.to_uint64(), transfer.keep.to_uint64());
      check("TLAST", transfer.last.to_uint64(), start + 64 >= packet.size());
      check("the size in TUSER", transfer.user.range(15, 0).to_uint64(), packet.size());
      check("the time in TUSER", transfer.user.range(79, 16).to_uint64(), time_ns);
    }
  }

  bool has_output() { return !out_.empty(); }
  void expect_nothing() { check("the number of transfers", out_.size(), 0); }

  // What `main` returns.
  int finish() {
    start("the model");
    const Bytes published{37, 225, 177, 176, 21, 246, 54, 139, 168, 237};
    check("agreement with RFC 8681", coefficients(1, published.size()) == published, true);
    std::printf("%s: %u of %u checks failed\n", failures_ == 0 ? "PASS" : "FAIL", failures_,
                checks_);
    return failures_ == 0 ? 0 : 1;
  }

  std::uint32_t serial() const { return serial_; }

  Settings settings{};
  Status status{};
  std::uint64_t next_event_ns = 0;
  std::uint64_t now_ns = kStart;

 private:
  // Each bench defines this. Co-simulation needs to see its top called by name.
  void call();

  Stream in_;
  Stream out_;
  std::uint32_t serial_ = 0;
  const char* case_ = "";
  unsigned checks_ = 0;
  unsigned failures_ = 0;
};

}  // namespace bench
