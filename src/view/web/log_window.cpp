#include "view/web/log_window.h"

namespace stoker::web {
namespace {

std::int64_t start_of(const LogPiece& piece) { return piece.next - std::ssize(piece.bytes); }

// `printable_log` leaves only whole codes: colours, erasing and moving up.
std::string without_codes(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\x1b') {
      i = std::min(text.find_first_of("mKA", i), text.size());
    } else if (text[i] != '\b') {
      plain += text[i];
    }
  }
  return plain;
}

// A character that is cut short is left for the next window.
LogWindow window_of(LogPiece piece) {
  LogWindow window{.start = start_of(piece), .may_be_anothers = piece.was_written_since};
  window.text = without_codes(printable_log(piece.bytes));
  window.next = piece.next - std::ssize(piece.bytes);
  return window;
}

Result<LogWindow> window_up_to(const LogSource& source, std::int64_t first, std::int64_t end) {
  const std::int64_t from = std::max(first, end - kLogWindowBytes);
  LogPiece piece = TRY(source(from));
  if (start_of(piece) == from && piece.next > end) {
    piece.bytes.resize(std::max<std::int64_t>(end - from, 0));
    piece.next = from + std::ssize(piece.bytes);
  }
  if (start_of(piece) > first) {
    const std::size_t line_end = piece.bytes.find_first_of("\r\n");
    const auto character = std::ranges::find_if(piece.bytes, [](char byte) { return (byte & 0xC0) != 0x80; });
    const bool has_line = line_end != std::string::npos && line_end + 1 < piece.bytes.size();
    piece.bytes.erase(0, has_line ? line_end + 1 : std::min<std::size_t>(character - piece.bytes.begin(), 3));
  }
  LogWindow window = window_of(std::move(piece));
  window.has_earlier = window.start > first;
  return window;
}

}  // namespace

Result<LogWindow> log_tail(const LogSource& source) {
  LogPiece head = TRY(source(std::nullopt));
  if (head.next >= head.size) return window_of(std::move(head));
  return window_up_to(source, start_of(head), head.size);
}

Result<LogWindow> log_from(const LogSource& source, std::int64_t offset) {
  return window_of(TRY(source(offset)));
}

Result<LogWindow> log_before(const LogSource& source, std::int64_t offset) {
  const std::int64_t first = start_of(TRY(source(std::nullopt)));
  return window_up_to(source, first, offset);
}

}  // namespace stoker::web
