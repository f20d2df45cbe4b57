#include "tests/allocations.hpp"

#include <cstdlib>
#include <map>
#include <new>

namespace {
thread_local std::uint64_t count = 0;
}

std::uint64_t allocations() { return count; }

void* operator new(std::size_t bytes) {
  ++count;
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return operator new(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

// Only coders are over-aligned, and only one of each size lives at a time. Each gets the block of
// the last, as ASan takes longer to make a fresh one than the fuzzer takes for an input.
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  static auto& blocks = *new std::map<std::size_t, void*>;
  ++count;
  void*& block = blocks[bytes];
  if (block == nullptr) block = std::aligned_alloc(static_cast<std::size_t>(alignment), bytes);
  return block;
}
void operator delete(void* /*memory*/, std::align_val_t /*alignment*/) noexcept {}
void operator delete(void* /*memory*/, std::size_t /*bytes*/,
                     std::align_val_t /*alignment*/) noexcept {}
