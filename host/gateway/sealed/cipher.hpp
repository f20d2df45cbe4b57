// Seals and opens under one key, with either cipher of the Noise Protocol Framework.
#pragma once

#include <openssl/crypto.h>

#include <array>
#include <cstdint>
#include <memory>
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
  ~Key() { OPENSSL_cleanse(data(), size()); }
};

// Call once, before anything else here.
void start_cryptography();

// For a call of OpenSSL's that no input can make fail.
void require_success(bool succeeded);

// Whether the processor has instructions for AES-GCM.
bool has_aes();

// Copies share their state, so they belong to one thread.
class Cipher {
 public:
  explicit Cipher(const Key& key, bool is_aes = false);

  [[nodiscard]] bool is_aes() const { return is_aes_; }

  // `out` takes the text and a tag. A nonce must never repeat under a key.
  void encrypt(std::uint64_t nonce, Bytes associated, Bytes plain, std::uint8_t* out) const;
  // If it fails, `out` holds bytes that nobody has vouched for.
  bool decrypt(std::uint64_t nonce, Bytes associated, Bytes sealed, std::uint8_t* out) const;

 private:
  bool run(bool seals, std::uint64_t nonce, const OSSL_PARAM* tag, Bytes associated, Bytes text,
           std::uint8_t* out) const;

  std::shared_ptr<EVP_CIPHER_CTX> context_;
  bool is_aes_;
};

}  // namespace burette::tunnel
