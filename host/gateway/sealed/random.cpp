#include "gateway/sealed/random.hpp"

#include <unistd.h>

#include "lib/os/system.hpp"

namespace burette::tunnel {

void draw_secret(void* out, std::size_t bytes) {
  check(getentropy(out, bytes), "cannot draw random bytes");
}

}  // namespace burette::tunnel
