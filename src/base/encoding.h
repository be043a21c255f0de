// Bytes as text.
#pragma once

#include <string>
#include <string_view>

namespace stoker {

std::string base64(std::string_view bytes);
// For one segment of a path, or one name or value of a query.
std::string url_encoded(std::string_view text);

// Whether the byte is a later one of a character in UTF-8.
inline bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace stoker
