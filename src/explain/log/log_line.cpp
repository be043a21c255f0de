#include "explain/log/log_line.h"

#include <array>

#include "base/encoding.h"

namespace stoker::explain {
namespace {

constexpr std::size_t kLongestLabel = 80;

bool is_letter(char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; }

template <class Test>
std::size_t span_of(std::string_view text, Test test) {
  return std::ranges::find_if_not(text, test) - text.begin();
}

bool skip(std::string_view& text, std::string_view prefix) {
  const bool is_there = text.starts_with(prefix);
  if (is_there) text.remove_prefix(prefix.size());
  return is_there;
}

// Takes `open`, a number, `close` and a blank from the front, or else nothing.
std::optional<int> take_label(std::string_view& text, std::string_view open, std::string_view close) {
  std::string_view rest = text;
  if (!skip(rest, open)) return std::nullopt;
  const auto number = parse_number(rest.substr(0, span_of(rest, is_digit)));
  rest.remove_prefix(span_of(rest, is_digit));
  if (!number || !skip(rest, close)) return std::nullopt;
  if (!close.ends_with(' ')) skip(rest, " ");
  text = rest;
  return number;
}

std::string_view host_at(std::string_view text) {
  if (text.empty() || !is_letter(text.front())) return {};
  return text.substr(0, span_of(text.substr(0, kLongestLabel), [](char letter) {
                       return is_letter(letter) || is_digit(letter) || letter == '-' || letter == '.';
                     }));
}

// gpu002 or node-3, but not python3.11 or step1.
bool is_numbered_host(std::string_view name) {
  return name.size() > 3 && !contains(name, '.') && is_digit(name.back()) &&
         (is_digit(name[name.size() - 2]) || name[name.size() - 2] == '-');
}

void take_node(LogLine& line) {
  std::string_view rest = line.text;
  const bool is_slurm = skip(rest, "slurmstepd-");
  const std::string_view host = host_at(rest);
  rest.remove_prefix(host.size());
  if (host.empty() || !rest.starts_with(':')) return;
  if (!is_slurm && is_numbered_host(host) && skip(rest, ": ")) {
    line.text = rest;
  } else if (!is_slurm && !(take_label(rest, ":", "") && take_label(rest, ":", " ["))) {
    return;
  }
  line.speaker.node = cut(host, '.').before;
}

}  // namespace

bool Speaker::has_labels_of(const Speaker& other) const {
  if (rank || other.rank) return rank == other.rank;
  return task == other.task && local_rank == other.local_rank && node == other.node;
}

void Speaker::learn_from(const Speaker& other) {
  if (!task) task = other.task;
  if (!rank) rank = other.rank;
  if (!local_rank) local_rank = other.local_rank;
  if (node.empty()) node = other.node;
}

void decolour(std::string_view raw, std::string& plain) {
  plain.clear();
  skip(raw, kByteOrderMark);
  for (std::size_t code = 0; (code = raw.find("\x1b[")) != raw.npos;) {
    plain += raw.substr(0, code);
    raw.remove_prefix(code + 2);
    raw.remove_prefix(std::min(raw.size(), 1 + span_of(raw, [](char c) { return c >= ' ' && c <= '?'; })));
  }
  plain.append(raw) += '\n';
}

LogLine parse_log_line(std::string_view plain) {
  LogLine line{.text = plain};
  Speaker& speaker = line.speaker;
  // srun pads its labels to the width of the highest.
  std::string_view unpadded = plain.substr(span_of(plain.substr(0, 5), [](char c) { return c == ' '; }));
  if ((speaker.task = take_label(unpadded, "", ": "))) line.text = unpadded;
  take_node(line);
  if (line.text.starts_with('[')) {
    const std::string_view role = line.text.substr(0, 1 + span_of(line.text.substr(1), is_letter));
    if (role != "[rank" && role.size() > 1) speaker.local_rank = take_label(line.text, role, "]:");
    for (const std::string_view stream : {"]<stderr>:", "]<stdout>:"}) {
      if (!speaker.rank) speaker.rank = take_label(line.text, "[1,", stream);
    }
  }
  // It may follow a progress bar that never ended its line.
  if (const std::size_t at = line.text.find("[rank"); at != line.text.npos) {
    std::string_view rest = line.text.substr(at);
    if (const auto rank = take_label(rest, "[rank", "]:"))
      std::tie(speaker.rank, line.text) = std::pair{rank, rest};
  }
  if (!speaker.rank) speaker.rank = leading_number(text_after(line.text, "[Rank "));
  return line;
}

std::string_view text_after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  return at == text.npos ? std::string_view{} : text.substr(at + marker.size());
}

std::string shortened(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string{text};
  // Not inside a character.
  while (most > 0 && continues_character(text[most])) --most;
  return std::string{text.substr(0, most)} + "...";
}

std::string_view message_of(std::string_view text) {
  text = trim(text);
  for (const std::string_view speaker : {"NCCL WARN ", "NCCL INFO ", "pyxis: "}) {
    if (holds(text, speaker)) text = trim(text_after(text, speaker));
  }
  while (true) {
    const bool is_glog = text.size() > 5 && contains(std::string_view{"EWIF"}, text[0]) &&
                         span_of(text.substr(1), is_digit) == 4;
    const std::string_view rest = trim(text_after(text.substr(0, 2 * kLongestLabel), "] "));
    if ((!text.starts_with('[') && !is_glog) || rest.empty()) break;
    text.remove_prefix(rest.data() - text.data());
  }
  for (const std::string_view daemon : {"slurmstepd", "srun", "stoker"}) {
    if (text.starts_with(daemon) && holds(text, ": ")) text = text_after(text, ": ");
  }
  skip(text, "error: ");
  return text;
}

// It follows a date, unlike the time that a progress bar has run for.
std::optional<Seconds> time_of_day_in(std::string_view text) {
  text = text.substr(0, kLongestLabel);
  for (std::size_t at = 3; (at = text.find(':', at + 1)) != text.npos && at + 6 <= text.size();) {
    const auto hours = parse_number(text.substr(at - 2, 2));
    const auto minutes = parse_number(text.substr(at + 1, 2));
    const auto seconds = parse_number(text.substr(at + 4, 2));
    if (hours && minutes && seconds && is_digit(text[at - 4]) &&
        contains(std::string_view{" T_"}, text[at - 3]))
      return *hours * 1h + *minutes * 1min + *seconds * 1s;
  }
  return std::nullopt;
}

bool looks_like_progress(std::string_view text) {
  static constexpr auto kSigns = std::to_array<std::string_view>(
      {"loss", "step", "epoch", "iter", "it/s", "s/it", "%|", "batch ", "processing", "processed", "ns/day",
       "accuracy", "tokens", "samples", "chunk "});
  const std::string small = lower(text.substr(0, 4 * kLongestLabel));
  const bool is_trouble = holds(small, "frame #") || holds(small, "file \"") || holds(small, "srun: ");
  return !is_trouble && std::ranges::any_of(small, is_digit) &&
         std::ranges::any_of(kSigns, [&](std::string_view sign) { return holds(small, sign); });
}

}  // namespace stoker::explain
