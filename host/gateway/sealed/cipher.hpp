// Seals and opens under one key, with either cipher of the Noise Protocol Framework.
#pragma once

#include <sodium.h>

#include <array>
#include <cstdint>
#include <span>

namespace burette::tunnel {

using Bytes = std::span<const std::uint8_t>;

inline constexpr std::size_t kKeyBytes = 32;
inline constexpr std::size_t kTagBytes = 16;

// Wipes itself.
struct Key : std::array<std::uint8_t, kKeyBytes> {
  Key() : array{} {}
  Key(const Key&) = default;
  Key& operator=(const Key&) = default;
  ~Key() { sodium_memzero(data(), size()); }
};

// Call once, before anything else here.
void start_cryptography();

// Whether the processor has instructions for AES-GCM.
bool has_aes();

class Cipher {
 public:
  explicit Cipher(const Key& key, bool is_aes = false);
  Cipher(const Cipher&) = default;
  Cipher& operator=(const Cipher&) = default;
  ~Cipher() { sodium_memzero(&schedule_, sizeof schedule_); }

  [[nodiscard]] bool is_aes() const { return is_aes_; }

  // `out` takes the text and a tag. A nonce must never repeat under a key.
  void encrypt(std::uint64_t nonce, Bytes associated, Bytes plain, std::uint8_t* out) const;
  bool decrypt(std::uint64_t nonce, Bytes associated, Bytes sealed, std::uint8_t* out) const;

 private:
  [[nodiscard]] std::array<std::uint8_t, 12> nonce_bytes(std::uint64_t nonce) const;

  crypto_aead_aes256gcm_state schedule_{};
  Key key_;
  bool is_aes_;
};

}  // namespace burette::tunnel
