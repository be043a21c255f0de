// How much of a terminal's line a text takes. It must be `printable`.
#pragma once

#include <string_view>

namespace stoker {

// Two for a wide character, none for a combining one.
std::size_t cells_of(std::string_view text);

// The longest beginning that fits.
std::string_view first_cells(std::string_view text, std::size_t cells);

}  // namespace stoker
