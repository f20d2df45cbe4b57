// The pages in which one RTL block keeps packets. Only those that were needed lately are resident.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/os/system.hpp"

namespace burette::host {

class PagePool {
 public:
  static constexpr std::size_t kPageBytes = 65536;

  // `reserved_bytes` become resident at once, and stay so.
  explicit PagePool(std::size_t reserved_bytes)
      : reserved_pages_((reserved_bytes + kPageBytes - 1) / kPageBytes) {
    if (reserved_pages_ > 0) {
      const auto slab = map(reserved_pages_, spare_);
      madvise(slab.data(), slab.size(), MADV_HUGEPAGE);
      madvise(slab.data(), slab.size(), MADV_POPULATE_WRITE);
    }
    grow();
  }
  PagePool(const PagePool&) = delete;
  PagePool& operator=(const PagePool&) = delete;
  ~PagePool() {
    for (const auto slab : slabs_) munmap(slab.data(), slab.size());
  }

  // The page that came back last, which may still be in the cache.
  std::uint8_t* take() {
    if (spare_.empty() && absent_.empty()) grow();
    std::uint8_t* page = pop(spare_.empty() ? absent_ : spare_);
    most_taken_ = std::max(most_taken_, ++taken_);
    return page;
  }

  void give_back(std::uint8_t* page) {
    spare_.push_back(page);
    --taken_;
  }

  // Returns to the kernel a few of the pages that a whole period has done without.
  void shrink(std::uint64_t now_ns) {
    if (now_ns - period_start_ns_ >= kPeriodNs) {
      period_start_ns_ = now_ns;
      most_taken_before_ = std::exchange(most_taken_, taken_);
    }
    const std::size_t kept = std::max({reserved_pages_, most_taken_, most_taken_before_});
    for (int page = 0; page < kPagesAtOnce && taken_ + spare_.size() > kept; ++page) {
      absent_.push_back(pop(spare_));
      madvise(absent_.back(), kPageBytes, MADV_DONTNEED);
    }
  }

 private:
  using Pages = std::vector<std::uint8_t*>;

  static constexpr std::size_t kSlabPages = 512;
  static constexpr std::uint64_t kPeriodNs = 10 * kNanosPerSecond;
  static constexpr int kPagesAtOnce = 16;

  static std::uint8_t* pop(Pages& pages) {
    std::uint8_t* page = pages.back();
    pages.pop_back();
    return page;
  }

  // To clear a huge page would hold traffic up for milliseconds.
  void grow() {
    const auto slab = map(kSlabPages, absent_);
    madvise(slab.data(), slab.size(), MADV_NOHUGEPAGE);
  }

  std::span<std::uint8_t> map(std::size_t count, Pages& pages) {
    const std::size_t bytes = count * kPageBytes;
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(start == MAP_FAILED ? -1 : 0, "cannot get memory for packets");
    const auto slab = slabs_.emplace_back(static_cast<std::uint8_t*>(start), bytes);
    while (count > 0) pages.push_back(&slab[--count * kPageBytes]);
    return slab;
  }

  std::vector<std::span<std::uint8_t>> slabs_;
  Pages spare_;   // resident
  Pages absent_;  // only addresses
  std::size_t reserved_pages_;
  std::size_t taken_ = 0;
  std::size_t most_taken_ = 0;  // in this period
  std::size_t most_taken_before_ = 0;
  std::uint64_t period_start_ns_ = 0;
};

}  // namespace burette::host
