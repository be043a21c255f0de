// From a terminal's bytes to keys. Pure.
#pragma once

#include <string>
#include <vector>

namespace stoker::top {

struct Key {
  enum Kind {
    Character,
    Up,
    Down,
    PageUp,
    PageDown,
    Home,
    End,
    Enter,
    Tab,
    Backspace,
    Escape,
    Interrupt,
    Suspend,
    Redraw,
    Erase,
    PasteStart,
    PasteEnd
  };

  Kind kind = Character;
  std::string text;  // of a character

  bool operator==(const Key&) const = default;
};

// Takes the whole keys from `bytes`, and drops those that mean nothing to us. An escape that nothing follows
// is left there as the start of a sequence, until `is_all` says that no more is coming.
std::vector<Key> take_keys(std::string& bytes, bool is_all);

}  // namespace stoker::top
