#include "base/encoding.h"

#include <bit>

#include "base/text.h"

namespace stoker {

std::string base64(std::string_view bytes) {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = bits << 8 | (i < group.size() ? static_cast<unsigned char>(group[i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? kAlphabet[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string url_encoded(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain =
        (byte < 128 && std::isalnum(byte) != 0) || contains(std::string_view{"-._~"}, letter);
    encoded += is_plain ? std::string{letter} : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string url_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char* const digits = text.data() + i + 1;
    unsigned char byte = 0;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(byte) : text[i];
    i += is_escape ? 2 : 0;
  }
  return plain;
}

int take_character(std::string_view& text) {
  const auto first = static_cast<unsigned char>(text.front());
  const int marks = std::countl_one(first);
  const std::string_view bytes = text.substr(0, std::max(marks, 1));
  text.remove_prefix(bytes.size());
  int character = first & (0x7F >> marks);
  for (const char byte : bytes.substr(1)) character = character << 6 | (byte & 0x3F);
  return character;
}

}  // namespace stoker
