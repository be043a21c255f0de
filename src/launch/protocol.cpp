#include "launch/protocol.h"

namespace stoker {
namespace {

constexpr std::string_view kMark = "\x1e[stoker launch]";
constexpr std::size_t kLongestLine = 65'536;

std::optional<LaunchMessage> decode(std::string_view text) {
  const auto next_number = [&] {
    const Cut parts = cut(text, ' ');
    text = parts.after.value_or("");
    return parse_number(parts.before);
  };
  int kind = 0;
  LaunchMessage message;
  for (int* field : {&kind, &message.node, &message.number, &message.exit.code, &message.exit.signal}) {
    const auto number = next_number();
    if (!number) return std::nullopt;
    *field = *number;
  }
  message.kind = static_cast<LaunchMessage::Kind>(kind);
  message.text = text;
  return message;
}

}  // namespace

std::string encode_message(const LaunchMessage& message) {
  return fmt::format("{}{} {} {} {} {} {}\n", kMark, static_cast<int>(message.kind), message.node,
                     message.number, message.exit.code, message.exit.signal, printable(message.text));
}

std::vector<LaunchMessage> extract_messages(std::string& lines) {
  std::vector<LaunchMessage> messages;
  // Not only at a line's start: another node's progress bar may come just before.
  for (std::size_t at = 0; (at = lines.find(kMark, at)) != std::string::npos;) {
    const Cut line = cut(std::string_view{lines}.substr(at + kMark.size()), '\n');
    if (auto message = line.after ? decode(line.before) : std::nullopt) {
      messages.push_back(*std::move(message));
      lines.erase(at, kMark.size() + line.before.size() + 1);
    } else {
      at += kMark.size();
    }
  }
  return messages;
}

std::string take_lines(std::string& pending) {
  std::size_t whole = pending.find_last_of("\n\r") + 1;
  // The end stays, since a message may have begun there.
  if (pending.size() - whole > 2 * kLongestLine) whole = pending.size() - kLongestLine;
  std::string lines = pending.substr(0, whole);
  pending.erase(0, whole);
  return lines;
}

}  // namespace stoker
