// Finished repair packets that wait in the encoder, in the order in which they will leave.
#pragma once

#include <cstdint>

#include "kernels/symbol_store.hpp"
#include "kernels/wire.hpp"

namespace burette {
namespace codec {

class RepairQueue {
 public:
  static constexpr unsigned kPackets = kOnChip ? 1 << 10 : 1 << 15;

  struct Packet {
    Header header;
    Symbol symbol;
    // When its block closed: the time, the generations closed so far, and the store's position.
    std::uint64_t closed_ns;
    std::uint64_t generations;
    Position start;
  };

  bool empty() const { return count_ == 0; }
  const Packet& first() const { return packets_[first_]; }

  // Always true of an empty queue, for the repair of one block.
  bool has_room(unsigned packets) const {
    return empty() ||
           (count_ + packets <= kPackets && store_.keeps(first().start, packets * kMaxSymbolBeats));
  }

  // Adds places for the repair of a block. Each is then filled, in any order.
  void extend(unsigned packets, std::uint64_t now_ns, std::uint64_t generations) {
    if (empty()) store_.wrap_if_past(0);  // back to memory that is in cache
    block_ = {{}, {}, now_ns, generations, store_.position()};
    block_first_ = first_ + count_;
    count_ += packets;
  }

  // Returns where to write the packet's symbol.
  Beat* fill(unsigned place, const Header& header, unsigned body_bytes) {
    Packet& packet = packets_[(block_first_ + place) % kPackets];
    packet = block_;
    packet.header = header;
    packet.symbol = store_.append(0, body_bytes);
    return &store_.beats()[packet.symbol.address];
  }

  // Returns the first packet's symbol, which lasts until the next `fill`.
  Beat* pop() {
    Beat* symbol = &store_.beats()[first().symbol.address];
    first_ = (first_ + 1) % kPackets;
    --count_;
    return symbol;
  }

 private:
  static constexpr std::uint32_t kStoreBeats = ring_beats(kMaxBlockPackets * kMaxSymbolBeats);

  unsigned first_ = 0;
  unsigned count_ = 0;
  unsigned block_first_ = 0;
  Packet block_{};
  Packet packets_[kPackets];  // written before it is read, like the store
  SymbolStore<kStoreBeats> store_;
};

}  // namespace codec
}  // namespace burette
