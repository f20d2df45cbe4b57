// Remembers the packets that were delivered from outside the stream. The first few after an outage
// or a restart are such strays, and must be neither taken nor recovered a second time.
#pragma once

#include "kernels/flow_sequencer.hpp"
#include "kernels/wire.hpp"

namespace burette {
namespace codec {

class WindowStrays {
 public:
  void add(Tag tag, Stored stored) { strays_[tag % kStrays] = {tag, true, stored}; }

  bool has(Tag tag) const {
    const Stray& stray = strays_[tag % kStrays];
    return stray.is_used && stray.tag == tag;
  }

  // For a tag that it has, and then forgets.
  Stored take(Tag tag) {
    Stray& stray = strays_[tag % kStrays];
    stray.is_used = false;
    return stray.stored;
  }

  template <class Visit>
  void each(Visit visit) const {
    for (const Stray& stray : strays_) {
      if (stray.is_used) visit(stray.tag);
    }
  }

 private:
  static constexpr unsigned kStrays = 1024;

  struct Stray {
    Tag tag;
    bool is_used;
    Stored stored;
  };

  Stray strays_[kStrays]{};
};

}  // namespace codec
}  // namespace burette
