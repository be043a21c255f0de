#include "report/cells.h"

#include <clocale>
#include <cwchar>

#include "base/encoding.h"

namespace stoker {
namespace {

// The program's own locale stays "C", so that numbers read the same everywhere.
std::size_t width_beyond_ascii(char32_t character) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (unicode == nullptr) return 1;
  const locale_t before = uselocale(unicode);
  const int width = wcwidth(static_cast<wchar_t>(character));
  uselocale(before);
  return width < 0 ? 1 : width;
}

// Takes the first character off the text, and returns its width.
std::size_t take_cells(std::string_view& text) {
  const int character = take_character(text);
  return character < 0x80 ? 1 : width_beyond_ascii(character);
}

}  // namespace

std::size_t cells_of(std::string_view text) {
  std::size_t cells = 0;
  while (!text.empty()) cells += take_cells(text);
  return cells;
}

std::string_view first_cells(std::string_view text, std::size_t cells) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t taken = text.size() - rest.size();
    const std::size_t width = take_cells(rest);
    if (width > cells) return text.substr(0, taken);
    cells -= width;
  }
  return text;
}

}  // namespace stoker
