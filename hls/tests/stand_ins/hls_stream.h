// A stand-in for AMD's header, for machines without Vitis. In simulation a stream is a queue. Under
// __SYNTHESIS__ it is a port, whose reads and writes are calls that have no body.
#pragma once

#ifndef __SYNTHESIS__
#include <cstdio>
#include <cstdlib>
#include <deque>
#endif

namespace hls {

template <class Item>
class stream {
 public:
#ifdef __SYNTHESIS__
  Item read();
  void write(const Item& item);
#else
  Item read() {
    if (items_.empty()) {
      std::puts("FAIL: a read of an empty stream, which would hang in hardware");
      std::exit(1);
    }
    const Item item = items_.front();
    items_.pop_front();
    return item;
  }

  void write(const Item& item) { items_.push_back(item); }
  bool empty() const { return items_.empty(); }
  std::size_t size() const { return items_.size(); }

 private:
  std::deque<Item> items_;
#endif
};

}  // namespace hls
