// Bytes as text.
#pragma once

#include <string>
#include <string_view>

namespace stoker {

std::string base64(std::string_view bytes);
// For one segment of a path, or one name or value of a query.
std::string url_encoded(std::string_view text);
// A % that begins no escape stands for itself.
std::string url_decoded(std::string_view text);

// Whether the byte is a later one of a character in UTF-8.
inline bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// Takes the first character off a text in UTF-8, which must not be empty.
int take_character(std::string_view& text);

}  // namespace stoker
