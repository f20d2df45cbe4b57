// The external memory of one RTL block. A ring has pages only from its oldest word in use to its
// newest, so its size costs nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <stdexcept>

#include "lib/rtl/page_pool.hpp"

namespace burette::host {

inline constexpr std::size_t kBeatBytes = 64;
inline constexpr std::size_t kDescriptorBytes = 16;

// The page that a port used last. Most accesses go no further.
struct Window {
  std::uint32_t address = 0;
  std::uint32_t words = 0;
  std::uint8_t* bytes = nullptr;
};

// Offsets are in words. Writes go round in order, and may step back as far as the free offset.
template <std::size_t kWordBytes>
class PagedRing {
 public:
  void place(std::uint32_t base, std::uint32_t words) {
    base_ = base;
    words_ = words;
  }

  [[nodiscard]] bool has(std::uint32_t address) const { return address - base_ < words_; }

  Window window(std::uint32_t address, PagePool& pool) {
    const std::uint32_t index = index_of(address - base_);
    if (index == pages_.size()) pages_.push_back(pool.take());
    const std::uint32_t start = (address - base_) / kPageWords * kPageWords;
    return {base_ + start, std::min(kPageWords, words_ - start), pages_.at(index)};
  }

  // True if pages were given back. Once a ring has them all, its newest words may be in its oldest.
  bool free_before(std::uint32_t offset, PagePool& pool) {
    if (offset / kPageWords == oldest_ || pages_.size() == all_pages()) return false;
    for (std::uint32_t count = index_of(offset); count > 0; --count) {
      pool.give_back(pages_.at(0));
      pages_.pop_front();
    }
    oldest_ = offset / kPageWords;
    return true;
  }

 private:
  static constexpr std::uint32_t kPageWords = PagePool::kPageBytes / kWordBytes;

  [[nodiscard]] std::uint32_t all_pages() const { return (words_ - 1) / kPageWords + 1; }

  [[nodiscard]] std::uint32_t index_of(std::uint32_t offset) const {
    const std::uint32_t page = offset / kPageWords;
    return page - oldest_ + (page < oldest_ ? all_pages() : 0);
  }

  std::uint32_t base_ = 0;
  std::uint32_t words_ = 0;
  std::uint32_t oldest_ = 0;  // which of the ring's pages is first in `pages_`
  std::deque<std::uint8_t*> pages_;
};

// `Block` has the outputs of hosted.sv, which say where the rings are and what is free.
template <typename Block>
class Memory {
 public:
  static constexpr std::size_t kFrameRings = sizeof Block::frame_free_offsets_o / 4;
  static constexpr std::size_t kQueues = sizeof Block::desc_wr_data_o / kDescriptorBytes;

  Memory(const Block& block, std::size_t reserved_bytes) : block_(block), pool_(reserved_bytes) {}

  std::uint8_t* frame_to_write(std::uint32_t address) { return frame(frame_write_, address); }
  const std::uint8_t* frame_to_read(std::uint32_t address) { return frame(frame_read_, address); }

  std::uint8_t* descriptor_to_write(std::size_t queue, std::uint32_t address) {
    Window& window = descriptor_writes_[queue];
    if (misses(window, address)) [[unlikely]] {
      window = descriptor_window(queue, address);
    }
    return window.bytes + (address - window.address) * kDescriptorBytes;
  }

  // Descriptors are read once and in order, so all before this one are free.
  const std::uint8_t* descriptor_to_read(std::size_t queue, std::uint32_t address) {
    Window& window = descriptor_reads_[queue];
    if (misses(window, address)) [[unlikely]] {
      const std::uint32_t offset = address - block_.desc_ring_bases_o[queue];
      if (queues_[queue].free_before(offset, pool_)) descriptor_writes_[queue] = {};
      window = descriptor_window(queue, address);
    }
    return window.bytes + (address - window.address) * kDescriptorBytes;
  }

  // Call now and then. It takes little time, however much there is to give back.
  void shrink(std::uint64_t now_ns) {
    free_frames();
    pool_.shrink(now_ns);
  }

 private:
  static bool misses(const Window& window, std::uint32_t address) {
    return address - window.address >= window.words;
  }

  std::uint8_t* frame(Window& window, std::uint32_t address) {
    if (misses(window, address)) [[unlikely]] {
      window = frame_window(address);
    }
    return window.bytes + (address - window.address) * kBeatBytes;
  }

  [[gnu::noinline]] Window frame_window(std::uint32_t address) {
    free_frames();
    for (std::size_t ring = 0; ring < kFrameRings; ++ring) {
      frames_[ring].place(block_.frame_ring_bases_o[ring], block_.frame_ring_words_o[ring]);
      if (frames_[ring].has(address)) return frames_[ring].window(address, pool_);
    }
    throw std::out_of_range("a frame came before the block's rings were set");
  }

  [[gnu::noinline]] Window descriptor_window(std::size_t queue, std::uint32_t address) {
    queues_[queue].place(block_.desc_ring_bases_o[queue], block_.desc_ring_words_o[queue]);
    return queues_[queue].window(address, pool_);
  }

  void free_frames() {
    for (std::size_t ring = 0; ring < kFrameRings; ++ring) {
      if (frames_[ring].free_before(block_.frame_free_offsets_o[ring], pool_)) {
        frame_write_ = frame_read_ = {};
      }
    }
  }

  const Block& block_;
  Window frame_write_, frame_read_;
  std::array<Window, kQueues> descriptor_writes_, descriptor_reads_;
  PagePool pool_;
  std::array<PagedRing<kBeatBytes>, kFrameRings> frames_;
  std::array<PagedRing<kDescriptorBytes>, kQueues> queues_;
};

}  // namespace burette::host
