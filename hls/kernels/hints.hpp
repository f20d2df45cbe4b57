// What the kernels tell a compiler. No hint changes a result, and none names a vendor's tool.
//
//   BURETTE_PIPELINE            this loop should start an iteration in every cycle
//   BURETTE_UNROLL              this loop's iterations run side by side
//   BURETTE_WHOLE_WORDS(array)  in a constructor: each element is one word of a memory
//   BURETTE_BANKS(array, n)     in a constructor: a memory for each index of dimension n, from 1
//   BURETTE_LIKELY(condition), BURETTE_PREFETCH(object)
#pragma once

#ifdef BURETTE_ON_CHIP
#include "vitis/pragmas.hpp"
#else
#define BURETTE_PIPELINE
#define BURETTE_UNROLL
// These two keep the names true, which only synthesis would otherwise read.
#define BURETTE_WHOLE_WORDS(array) static_cast<void>(array);
#define BURETTE_BANKS(array, dimension) static_cast<void>(array);
#define BURETTE_LIKELY(condition) __builtin_expect(condition, true)
#define BURETTE_PREFETCH(object) __builtin_prefetch(&(object))
#endif
