// Whole numbers in as few bytes as they need: seven bits a byte, the lowest first.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stoker {

// Moves the sign to the lowest bit, so that a small negative number is short too.
constexpr std::uint64_t fold_sign(std::int64_t value) {
  return (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
}
constexpr std::int64_t unfold_sign(std::uint64_t bits) {
  return static_cast<std::int64_t>((bits >> 1) ^ -(bits & 1));
}

inline void append_varint(std::uint64_t bits, std::string& into) {
  for (; bits >= 0x80; bits >>= 7) into += static_cast<char>(bits | 0x80);
  into += static_cast<char>(bits);
}

// Absent when the bytes end within the number, or it has more than 64 bits.
inline std::optional<std::uint64_t> take_varint(std::string_view& from) {
  std::uint64_t bits = 0;
  for (int shift = 0; shift < 64 && !from.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(from.front());
    from.remove_prefix(1);
    bits |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return bits;
  }
  return std::nullopt;
}

}  // namespace stoker
