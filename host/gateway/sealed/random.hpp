// Bytes that nobody can guess. The fuzzer links a repeatable source in place of random.cpp.
#pragma once

#include <cstddef>

namespace burette::tunnel {

// At most 256 bytes.
void draw_secret(void* out, std::size_t bytes);

}  // namespace burette::tunnel
