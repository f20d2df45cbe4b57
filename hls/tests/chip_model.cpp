// The chip's kernels through an ordinary compiler, as the library that their Verilog also makes.
#include <cstring>
#include <stdexcept>
#include <utility>

#include "chip/decoder.hpp"
#include "chip/encoder.hpp"
#include "native/chip_library.hpp"

namespace burette::chip {
namespace {

template <class Byte>
struct Stream {
  std::span<Byte> rest;

  Byte* next() {
    if (rest.size() < kBeatBytes) throw std::logic_error("a kernel went past its stream's end");
    return std::exchange(rest, rest.subspan(kBeatBytes)).data();
  }
  Beat read() {
    Beat beat = 0;
    std::memcpy(&beat, next(), kBeatBytes);
    return beat;
  }
  void write(Beat beat) { std::memcpy(next(), &beat, kBeatBytes); }
};

template <class Coder>
class Model final : public Kernel {
 public:
  template <class... Settings>
  static std::unique_ptr<Kernel> make(const Settings&... settings) {
    return std::unique_ptr<Kernel>(new Model(settings...));  // with garbage in its RAMs
  }

  std::size_t serve(std::span<const std::uint8_t> in, std::span<std::uint8_t> out) override {
    Stream<const std::uint8_t> input{in};
    Stream<std::uint8_t> output{out};
    coder_.serve(input, output);
    if (!input.rest.empty()) throw std::logic_error("a kernel left part of a message unread");
    return out.size() - output.rest.size();
  }

 private:
  Model() {}  // NOLINT(modernize-use-equals-default): that would zero the RAMs
  explicit Model(const EncoderSettings& settings) : coder_(settings) {}

  Coder coder_;
};

}  // namespace
}  // namespace burette::chip

using namespace burette::chip;

const Library burette_chip_1{kBeatBytes,
                             kRows,
                             kGenerations,
                             kMaxPacketBytes,
                             Model<Encoder>::make<EncoderSettings>,
                             Model<Decoder>::make<>};
