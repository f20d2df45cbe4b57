// What each form's translation unit provides, and all that it must include before it widens the
// instruction set.
//
// The linker keeps one copy of an inline function, from any unit. So a unit may compile with wide
// instructions only functions that no other unit has: its `Mac`, and templates on it. Everything
// else is defined here first, for the baseline processor; it is still inlined into the wide code.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/beat.hpp"
#include "kernels/coefficients.hpp"
#include "kernels/counters.hpp"
#include "kernels/field.hpp"
#include "kernels/flow_chain.hpp"
#include "kernels/flow_sequencer.hpp"
#include "kernels/generation_table.hpp"
#include "kernels/repair_queue.hpp"
#include "kernels/sequencer.hpp"
#include "kernels/symbol_store.hpp"
#include "kernels/uncoded_filter.hpp"
#include "kernels/window_strays.hpp"
#include "native/codec.hpp"
#include "native/factor_tables.hpp"
#include "native/packet_lender.hpp"
#include "native/prefix_bytes.hpp"

namespace burette::codec {

struct Makers {
  std::unique_ptr<HostEncoder> (*encoder)(const EncoderSettings&, PacketSink&);
  std::unique_ptr<HostDecoder> (*decoder)(const DecoderSettings&, PacketSink&);
};

extern const Makers kPortableMakers;
extern const Makers kAvx2Makers;
extern const Makers kGfniMakers;
extern const Makers kNeonMakers;

// Throws std::invalid_argument for a setting out of range. A decoder has none.
void check(const EncoderSettings& settings);
inline void check(const DecoderSettings& /*settings*/) {}

using NamedCounters = std::vector<std::pair<std::string_view, std::uint64_t>>;
NamedCounters named(const EncoderCounters& counters);
NamedCounters named(const DecoderCounters& counters);
NamedCounters summed(NamedCounters first, const NamedCounters& second);

}  // namespace burette::codec

// GCC and Clang spell "compile the following functions for these instructions" differently.
#define BURETTE_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define BURETTE_BEGIN_TARGET(features) \
  BURETTE_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define BURETTE_END_TARGET BURETTE_PRAGMA(clang attribute pop)
#else
#define BURETTE_BEGIN_TARGET(features) \
  BURETTE_PRAGMA(GCC push_options) BURETTE_PRAGMA(GCC target(features))
#define BURETTE_END_TARGET BURETTE_PRAGMA(GCC pop_options)
#endif
