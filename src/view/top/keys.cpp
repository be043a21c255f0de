#include "view/top/keys.h"

#include <array>

#include "base/text.h"

namespace stoker::top {
namespace {

struct Binding {
  std::string_view bytes;
  Key::Kind kind;
};

// Terminals differ, and so do their two cursor modes.
constexpr auto kBindings = std::to_array<Binding>({
    {"\x1b[A", Key::Up},
    {"\x1bOA", Key::Up},
    {"\x1b[B", Key::Down},
    {"\x1bOB", Key::Down},
    {"\x1b[5~", Key::PageUp},
    {"\x02", Key::PageUp},
    {"\x1b[6~", Key::PageDown},
    {"\x06", Key::PageDown},
    {"\x1b[H", Key::Home},
    {"\x1bOH", Key::Home},
    {"\x1b[1~", Key::Home},
    {"\x1b[7~", Key::Home},
    {"\x1b[F", Key::End},
    {"\x1bOF", Key::End},
    {"\x1b[4~", Key::End},
    {"\x1b[8~", Key::End},
    {"\r", Key::Enter},
    {"\n", Key::Enter},
    {"\t", Key::Tab},
    {"\x7f", Key::Backspace},
    {"\b", Key::Backspace},
    {"\x1b", Key::Escape},
    {"\x03", Key::Interrupt},
    {"\x1c", Key::Interrupt},
    {"\x1a", Key::Suspend},
    {"\x0c", Key::Redraw},
    {"\x15", Key::Erase},
    {"\x1b[200~", Key::PasteStart},
    {"\x1b[201~", Key::PasteEnd},
});

// Of the first key; it may be more than there is yet.
std::size_t key_length(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  if (lead != '\x1b') return lead < 0xC2 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (bytes.size() == 1) return 2;
  if (bytes[1] == 'O') return 3;
  if (bytes[1] != '[') return 1;
  return std::min(bytes.find_first_not_of("0123456789;<=>?", 2), bytes.size()) + 1;
}

}  // namespace

std::vector<Key> take_keys(std::string& bytes, bool is_all) {
  std::vector<Key> keys;
  std::string_view rest = bytes;
  while (!rest.empty() && (is_all || key_length(rest) <= rest.size())) {
    const std::string_view one = rest.substr(0, key_length(rest));
    rest.remove_prefix(one.size());
    if (const auto* binding = std::ranges::find(kBindings, one, &Binding::bytes);
        binding != kBindings.end()) {
      keys.push_back({binding->kind});
    } else if (printable(one) == one) {
      keys.push_back({Key::Character, std::string{one}});
    }
  }
  bytes = std::string{rest};
  return keys;
}

}  // namespace stoker::top
