// The kernels exactly as they are synthesized, for any processor.
#include "host/kernel_coder.hpp"
#include "kernels/portable_mac.hpp"

namespace burette::codec {

const Makers kPortableMakers = kMakersFor<PortableMac>;

}  // namespace burette::codec
