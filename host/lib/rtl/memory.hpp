// The frame store and the descriptor memory of a core that the host runs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "lib/rtl/page_pool.hpp"
#include "lib/rtl/paged_ring.hpp"
#include "lib/stages/stage.hpp"

namespace burette::host {

// `Core` has the ports of hosted.sv.
template <typename Core>
class Memory {
 public:
  Memory(Core& core, std::size_t reserved_bytes) : core_(core), pool_(reserved_bytes) {}

  // After a register has been written.
  void resize() {
    for (std::size_t ring = 0; ring < kRings; ++ring)
      frames_[ring].resize(core_.ring_words_o[ring]);
    for (std::size_t queue = 0; queue < kQueues; ++queue) {
      queues_[queue].resize(core_.desc_words_o[queue]);
    }
  }

  // Copies the frame to where the core has placed it.
  void keep(std::span<const std::uint8_t> frame) {
    auto& ring = frames_[core_.kept_ring_o];
    ring.each_piece(core_.kept_offset_o, frame.size(), pool_, [&](std::span<std::uint8_t> piece) {
      std::memcpy(piece.data(), frame.data(), piece.size());
      frame = frame.subspan(piece.size());
      warm<kForWriting>(piece);
    });
    // The bytes to mark are within the frame's first word, so they are never split.
    if (core_.marks_o) mark(ring.from(core_.kept_offset_o, pool_).subspan(2 * core_.mark_at_o));
  }

  // The frame that the core has ordered out, where it lies unless it is split.
  std::span<const std::uint8_t> ordered() {
    auto& ring = frames_[core_.order_ring_o];
    const std::size_t length = core_.order_length_o;
    const auto first = ring.from(core_.order_offset_o, pool_);
    if (first.size() >= length) return warm<kForReading>(first.first(length));
    auto next = joined_.begin();
    ring.each_piece(core_.order_offset_o, length, pool_, [&](std::span<std::uint8_t> piece) {
      next = std::ranges::copy(piece, next).out;
    });
    return {joined_.data(), length};
  }

  void free_ordered() { frames_[core_.order_ring_o].free_before(core_.order_free_offset_o, pool_); }

  // Descriptors are read once and in order, so all before the one that is read are free.
  void serve_descriptors() {
    for (std::size_t queue = 0; queue < kQueues; ++queue) {
      auto& ring = queues_[queue];
      if (core_.desc_wr_valid_o[queue]) {
        const std::uint32_t offset = core_.desc_wr_addr_o[queue] - core_.desc_bases_o[queue];
        std::memcpy(ring.from(offset, pool_).data(), &core_.desc_wr_data_o[queue],
                    kDescriptorBytes);
      }
      if (core_.desc_rd_valid_o[queue]) {
        const std::uint32_t offset = core_.desc_rd_addr_o[queue] - core_.desc_bases_o[queue];
        ring.free_before(offset, pool_);
        std::memcpy(&core_.desc_rsp_data_i[queue], ring.from(offset, pool_).data(),
                    kDescriptorBytes);
      }
    }
  }

  // Call now and then. It takes little time, however much there is to give back.
  void shrink(std::uint64_t now_ns) { pool_.shrink(now_ns); }

 private:
  static constexpr std::size_t kWordBytes = 64;
  static constexpr std::size_t kDescriptorBytes = 16;
  static constexpr std::size_t kRings = sizeof Core::ring_words_o / sizeof(std::uint32_t);
  static constexpr std::size_t kQueues = sizeof Core::desc_words_o / sizeof(std::uint32_t);

  static constexpr int kForReading = 0, kForWriting = 1;

  // The ring's next frame follows this one, in memory that has long left the cache.
  template <int kPurpose>
  static std::span<std::uint8_t> warm(std::span<std::uint8_t> frame) {
    for (std::size_t at = 0; at < frame.size(); at += kWordBytes) {
      __builtin_prefetch(frame.data() + frame.size() + at, kPurpose);
    }
    return frame;
  }

  // Sets Congestion Experienced.
  void mark(std::span<std::uint8_t> ip) const {
    constexpr std::size_t kChecksumAt = 10;
    ip[1] |= core_.mark_ipv6_o ? 0x30 : 0x03;
    if (core_.mark_ipv6_o) return;
    ip[kChecksumAt] = core_.mark_checksum_o >> 8;
    ip[kChecksumAt + 1] = core_.mark_checksum_o & 0xff;
  }

  Core& core_;
  PagePool pool_;
  std::array<PagedRing<kWordBytes>, kRings> frames_;
  std::array<PagedRing<kDescriptorBytes>, kQueues> queues_;
  std::array<std::uint8_t, kMaxFrameBytes> joined_{};
};

}  // namespace burette::host
