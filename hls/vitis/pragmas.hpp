// The hints of kernels/hints.hpp, as Vitis HLS spells them.
#pragma once

#define BURETTE_HLS(text) _Pragma(#text)

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments become the text of a pragma.
#define BURETTE_PIPELINE BURETTE_HLS(HLS pipeline II=1)
#define BURETTE_UNROLL BURETTE_HLS(HLS unroll)
#define BURETTE_WHOLE_WORDS(array) BURETTE_HLS(HLS aggregate variable=array compact=bit)
#define BURETTE_BANKS(array, dimension) \
  BURETTE_HLS(HLS array_partition variable=array type=complete dim=dimension)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

#define BURETTE_LIKELY(condition) (condition)
#define BURETTE_PREFETCH(object) static_cast<void>(0)
