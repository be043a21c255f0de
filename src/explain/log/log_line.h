// One line of a job's log, taken apart.
#pragma once

#include "base/clock.h"
#include "base/text.h"

namespace stoker::explain {

// Who wrote a line, as far as is known.
struct Speaker {
  std::optional<int> task;  // srun's
  std::optional<int> rank;
  std::optional<int> local_rank;
  std::string node;

  // Whether the labels can be those of one process. NCCL names the node, where Python beside it does not.
  bool has_labels_of(const Speaker& other) const;
  // Fills in what is not known.
  void learn_from(const Speaker& other);
};

struct LogLine {
  Speaker speaker;
  std::string_view text;  // after the labels, with its indentation
};

// Replaces `plain` with the line without its colours, and with a line feed at its end.
void decolour(std::string_view raw, std::string& plain);

// Knows srun -l, PyTorch's [rank3]:, torchrun's [role3]:, mpirun's tags, pdsh's and NCCL's host names.
LogLine parse_log_line(std::string_view plain);

// Without the time, the place in the source and the name of the daemon that speaks.
std::string_view message_of(std::string_view text);
std::optional<Seconds> time_of_day_in(std::string_view text);
bool looks_like_progress(std::string_view text);

inline bool holds(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }
inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
// With ... in place of what is beyond `most` bytes.
std::string shortened(std::string_view text, std::size_t most);
// Empty when the marker is not there.
std::string_view text_after(std::string_view text, std::string_view marker);
// The number with which the text begins.
template <class T = int>
std::optional<T> leading_number(std::string_view text) {
  T value{};
  const bool is_read = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{};
  return is_read ? std::optional{value} : std::nullopt;
}

}  // namespace stoker::explain
