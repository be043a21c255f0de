#include "explain/log/line_sieve.h"

namespace stoker::explain {
namespace {

constexpr std::size_t kSlice = 64 * 1024;
constexpr std::size_t kSurroundings = 1024;
constexpr std::size_t kPreceding = 4096;

// Blocks of a fixed size become vector instructions even at -O2.
std::int64_t count_newlines(std::string_view text) {
  constexpr std::size_t kBlock = 128;
  std::int64_t count = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    std::uint8_t in_block = 0;
    for (std::size_t at = 0; at < kBlock; ++at) in_block += text[at] == '\n' ? 1 : 0;
    count += in_block;
  }
  return count + std::ranges::count(text, '\n');
}

std::string_view before_first_break(std::string_view text) {
  text = text.substr(0, text.find('\n'));
  return text.substr(0, text.find('\r'));
}

std::string_view after_last_break(std::string_view text) {
  for (const char end : {'\n', '\r'}) {
    if (const auto* found = static_cast<const char*>(memrchr(text.data(), end, text.size())))
      text.remove_prefix(found + 1 - text.data());
  }
  return text;
}

}  // namespace

void LineSieve::feed(std::string_view piece) {
  if (!piece.empty()) is_mid_line_ = !piece.ends_with('\n');
  for (std::string_view slice; !(slice = piece.substr(0, kSlice)).empty();
       piece.remove_prefix(slice.size())) {
    buffer_ += slice;
    if (const std::size_t unfinished = after_last_break(slice).size(); unfinished < slice.size()) {
      sift(buffer_.size() - unfinished);
    } else if (buffer_.size() - sifted_ > kSlice) {
      sift(buffer_.size());
      // A phrase may lie across the cut.
      sifted_ -= kSurroundings / 4;
    }
    const std::size_t spent = sifted_ - std::min(sifted_, kPreceding);
    buffer_.erase(0, spent);
    sifted_ -= spent;
  }
}

std::int64_t LineSieve::finish() {
  if (is_mid_line_) feed("\n");
  line_begin_ = buffer_.size();
  return line_ - 1;
}

std::string_view LineSieve::preceding() const {
  const std::size_t size = std::min(line_begin_, kPreceding);
  return std::string_view{buffer_}.substr(line_begin_ - size, size);
}

void LineSieve::sift(std::size_t limit) {
  std::string_view text = std::string_view{buffer_}.substr(sifted_, limit - sifted_);
  sifted_ = limit;
  while (!text.empty()) {
    const auto hit = wants_next_ ? PhraseSearch::Hit{} : phrases_.find(text);
    if (!hit) break;
    const std::size_t reach = std::min(hit->at, kSurroundings);
    const std::size_t begin = hit->at - after_last_break(text.substr(hit->at - reach, reach)).size();
    const std::size_t end = hit->at + before_first_break(text.substr(hit->at, kSurroundings)).size();
    line_ += count_newlines(text.substr(0, begin));
    line_begin_ = text.data() + begin - buffer_.data();
    if (end > begin) wants_next_ = reader_(line_, text.substr(begin, end - begin));
    text.remove_prefix(end);
    if (text.starts_with('\n')) ++line_;
    if (text.starts_with('\n') || text.starts_with('\r')) text.remove_prefix(1);
  }
  line_ += count_newlines(text);
}

}  // namespace stoker::explain
