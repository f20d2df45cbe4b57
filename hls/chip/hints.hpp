// What the chip's kernels tell an HLS compiler. No hint changes a result.
#pragma once

#define BURETTE_INLINE __attribute__((always_inline)) inline

#ifdef __BAMBU__
// Bambu gives each static array a RAM of its own, but puts a whole object into one.
#define BURETTE_RAM static
#else
#define BURETTE_RAM
#endif
