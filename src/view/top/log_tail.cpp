#include "view/top/log_tail.h"

#include "base/encoding.h"

namespace stoker::top {
namespace {

constexpr std::size_t kTabStop = 8;

}  // namespace

void LogTail::take(char byte) {
  // `printable_log` leaves only whole codes, which end in a letter.
  if (is_in_code_ || byte == '\x1b') {
    is_in_code_ = std::isalpha(static_cast<unsigned char>(byte)) == 0;
    return;
  }
  if (cursor_ == Cursor::InSkippedLine) {
    if (byte == '\n' || byte == '\r') cursor_ = Cursor::NewLine;
    return;
  }
  if (cursor_ == Cursor::NewLine) {
    lines_.emplace_back();
    cursor_ = Cursor::InLine;
  }
  std::string& line = lines_.back();
  if (byte == '\n' || byte == '\r') {
    cursor_ = byte == '\n' ? Cursor::NewLine : Cursor::Returned;
    return;
  }
  if (std::exchange(cursor_, Cursor::InLine) == Cursor::Returned) line.clear();
  if (line.size() >= kLongestLine && !continues_character(byte)) {
    line += "...";
    cursor_ = Cursor::InSkippedLine;
  } else if (byte == '\t') {
    line.append(kTabStop - line.size() % kTabStop, ' ');
  } else if (byte != '\b') {
    line += byte;
  }
}

void LogTail::feed(std::string_view bytes) {
  pending_ += bytes;
  for (const char byte : printable_log(pending_)) take(byte);
  for (; lines_.size() > kMostLines; ++dropped_) lines_.pop_front();
}

void LogTail::skip() {
  dropped_ = end();
  lines_.clear();
  pending_.clear();
  has_skipped_ = true;
  cursor_ = Cursor::InSkippedLine;
}

std::optional<std::int64_t> LogTail::find(std::string_view text, std::int64_t from, int step) const {
  const std::string sought = lower(text);
  for (std::int64_t number = from; number >= begin() && number < end(); number += step) {
    if (lower(line(number)).find(sought) != std::string::npos) return number;
  }
  return std::nullopt;
}

}  // namespace stoker::top
