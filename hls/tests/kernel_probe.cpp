// Prints, as JSON, the parts of the kernels that the host interface does not show.
#include <cstdio>
#include <vector>

#include "kernels/encoder.hpp"
#include "kernels/portable_mac.hpp"
#include "native/factor_tables.hpp"

namespace {

using namespace burette::codec;
using Numbers = std::vector<unsigned long long>;

void print(const char* before, const char* name, const auto& numbers) {
  std::printf("%s\"%s\": [", before, name);
  const char* separator = "";
  for (const unsigned long long number : numbers) {
    std::printf("%s%llu", separator, number);
    separator = ", ";
  }
  std::printf("]");
}

// The keys whose row is not full of non-zero coefficients.
Numbers keys_that_run_out_of_draws() {
  Numbers keys;
  static CoefficientCache cache;
  for (unsigned key = 0; key <= UINT16_MAX; ++key) {
    const Beat* row = cache.row(static_cast<std::uint16_t>(key), kMaxGenerationSize);
    TinyMt32 random(key);
    std::uint8_t last = 0;
    for (unsigned drawn = 0; drawn < kMaxGenerationSize; drawn += last != 0) {
      last = static_cast<std::uint8_t>(random.next());
    }
    if (element(row, kMaxGenerationSize - 1) != last) keys.push_back(key);
  }
  return keys;
}

struct LastPacket {
  void forget(const Beat* /*first*/) {}
  void begin(const Envelope& envelope, Beat* /*body*/) {
    numbers = {envelope.prefix.header, envelope.prefix.head};
  }
  void put(unsigned /*number*/, const Beat& beat) { numbers.push_back(beat.bytes[0]); }
  void end() {}

  Numbers numbers;
};

// Sends 5,000 generations of two one-byte packets, each its own sequence number's low byte.
// Then asks for key 777 of one of them: gives header, head and body, or nothing.
void print_repair_on_demand() {
  static Encoder<PortableMac> encoder({2, 0, kNeverNs, 0, 0, 0});
  LastPacket out;
  for (unsigned sequence = 0; sequence < 10'000; ++sequence) {
    const Intake packet = encoder.begin({}, 1, 0, out);
    encoder.put(packet, 0, {{static_cast<std::uint8_t>(sequence)}}, out);
    encoder.end(packet, out);
  }
  for (const auto& [name, tag] : {std::pair{"repair_4950", 4950}, std::pair{"repair_10", 10}}) {
    out.numbers.clear();
    encoder.send_repair(tag, 777, 1, out);
    print(", ", name, out.numbers);
  }
}

}  // namespace

int main() {
  TinyMt32 random(1);
  Numbers outputs(5);
  for (auto& output : outputs) output = random.next();
  print("{", "tinymt_seed_1", outputs);
  print(", ", "keys_that_run_out_of_draws", keys_that_run_out_of_draws());
  print(", ", "inverses", kInverse.of);
  print(", ", "affine_matrices", kAffineMatrices.of);
  print_repair_on_demand();
  std::puts("}");
}
