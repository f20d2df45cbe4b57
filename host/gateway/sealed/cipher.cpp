#include "gateway/sealed/cipher.hpp"

#include <stdexcept>

namespace burette::tunnel {

void start_cryptography() {
  if (sodium_init() < 0) throw std::runtime_error("libsodium cannot start");
}

bool has_aes() { return crypto_aead_aes256gcm_is_available() != 0; }

Cipher::Cipher(const Key& key, bool is_aes) : key_(key), is_aes_(is_aes) {
  if (is_aes) crypto_aead_aes256gcm_beforenm(&schedule_, key.data());
}

// Four zero bytes, then the number: for AES with its most significant byte first, else its least.
std::array<std::uint8_t, 12> Cipher::nonce_bytes(std::uint64_t nonce) const {
  if (is_aes_) nonce = __builtin_bswap64(nonce);
  std::array<std::uint8_t, 12> bytes{};
  for (std::size_t at = 0; at < 8; ++at) bytes[4 + at] = static_cast<std::uint8_t>(nonce >> 8 * at);
  return bytes;
}

void Cipher::encrypt(std::uint64_t nonce, Bytes associated, Bytes plain, std::uint8_t* out) const {
  const auto with = [&](auto function, const auto* key) {
    function(out, nullptr, plain.data(), plain.size(), associated.data(), associated.size(),
             nullptr, nonce_bytes(nonce).data(), key);
  };
  is_aes_ ? with(crypto_aead_aes256gcm_encrypt_afternm, &schedule_)
          : with(crypto_aead_chacha20poly1305_ietf_encrypt, key_.data());
}

bool Cipher::decrypt(std::uint64_t nonce, Bytes associated, Bytes sealed, std::uint8_t* out) const {
  const auto with = [&](auto function, const auto* key) {
    return function(out, nullptr, nullptr, sealed.data(), sealed.size(), associated.data(),
                    associated.size(), nonce_bytes(nonce).data(), key) == 0;
  };
  return is_aes_ ? with(crypto_aead_aes256gcm_decrypt_afternm, &schedule_)
                 : with(crypto_aead_chacha20poly1305_ietf_decrypt, key_.data());
}

}  // namespace burette::tunnel
