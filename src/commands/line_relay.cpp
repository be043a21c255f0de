#include "commands/line_relay.h"

#include <utility>

namespace stoker {
namespace {

constexpr std::size_t kLongestLine = 65'536;

}  // namespace

std::string LineRelay::pass(std::string_view bytes) {
  held_ += bytes;
  // A progress bar never ends its line, but returns to the start of it.
  const std::size_t ready =
      unbuffered_ || held_.size() > kLongestLine ? held_.size() : held_.find_last_of("\n\r") + 1;
  std::string text = labelled(std::string_view{held_}.substr(0, ready));
  held_.erase(0, ready);
  return text;
}

std::string LineRelay::finish() {
  std::string text = labelled(std::exchange(held_, {}));
  if (!label_.empty() && !std::exchange(at_line_start_, true)) text += '\n';
  return text;
}

std::string LineRelay::labelled(std::string_view text) {
  if (label_.empty()) return std::string{text};
  std::string result;
  for (const char c : text) {
    if (std::exchange(at_line_start_, c == '\n')) result += label_;
    result += c;
  }
  return result;
}

}  // namespace stoker
