#include "explain/log/tracebacks.h"

#include <array>

namespace stoker::explain {
namespace {

constexpr std::size_t kMostOpenTracebacks = 256;
// Of other ranks, between two lines of one traceback. After that it has been cut short.
constexpr std::int64_t kMostLinesBetween = 512;

// File "/home/user/data.py", line 48, in __getitem__
void add_frame(Traceback& traceback, std::string_view text) {
  const std::string_view file = cut(text_after(text, "\""), '"').before;
  const std::string_view function = text_after(text, ", in ");
  if (traceback.frame.empty() && (function == "<module>" || function == "_run_module_as_main"))
    traceback.is_uncaught = true;
  const bool is_own = is_own_source(file);
  if (traceback.has_own_frame && !is_own) return;
  traceback.has_own_frame = is_own;
  traceback.frame.assign(file).append(":").append(cut(text_after(text, ", line "), ',').before);
  if (!function.empty()) traceback.frame.append(", in ").append(function);
}

}  // namespace

bool is_own_source(std::string_view file) {
  return !holds(file, "-packages/") && !holds(file, "/lib/python") && !holds(file, "/bin/") &&
         !file.starts_with('<');
}

std::string_view exception_type(std::string_view text) {
  static constexpr auto kEndings = std::to_array<std::string_view>(
      {"Error", "Exception", "Interrupt", "Exit", "Iteration", "Timeout", "Expired", "NotFound", "Failure"});
  const std::string_view type = cut(trim(text), ':').before;
  const auto is_of_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  if (type.empty() || is_digit(type.front()) || type == "Error" || !std::ranges::all_of(type, is_of_name))
    return {};
  const std::string_view last = type.substr(type.rfind('.') + 1);
  const bool is_class = last.size() < type.size() && !last.empty() &&
                        (std::isupper(static_cast<unsigned char>(last[0])) != 0 || last.ends_with("error"));
  const auto ends_it = [&](std::string_view ending) { return last.ends_with(ending); };
  return is_class || std::ranges::any_of(kEndings, ends_it) ? type : std::string_view{};
}

Tracebacks::Part Tracebacks::follow(std::int64_t number, const LogLine& line) {
  const std::string_view text = trim(line.text);
  if (text.starts_with("Exception ignored")) next_is_ignored_ = true;
  if (text.starts_with("Exception ignored") || text.starts_with("Exception in thread")) return Part::Body;
  if (text.starts_with("During handling of the above")) {
    if (handling_.size() < kMostOpenTracebacks) handling_.push_back(line.speaker);
    return Part::Body;
  }
  if (!open_.empty())
    std::erase_if(open_, [&](const Traceback& one) { return number - one.last_line > kMostLinesBetween; });
  if (holds(text, "Traceback (most recent call last)")) {
    if (open_.size() == kMostOpenTracebacks) open_.pop_back();
    const auto is_its_own = [&](const Speaker& one) { return one.has_labels_of(line.speaker); };
    const bool is_in_handler = std::erase_if(handling_, is_its_own) > 0;
    // PyTorch labels a traceback with the rank in its hook for uncaught exceptions.
    open_.push_back(
        {.speaker = line.speaker,
         .last_line = number,
         .is_uncaught = text.starts_with("Original ") || (line.speaker.rank && text.starts_with('T')),
         .is_ignored = std::exchange(next_is_ignored_, false),
         .is_in_handler = is_in_handler});
    return Part::Body;
  }
  const auto own = std::ranges::find_if(
      open_, [&](const Traceback& one) { return one.speaker.has_labels_of(line.speaker); });
  if (own == open_.end()) return Part::None;
  // torchrun's summary indents a whole traceback by two.
  if (text.starts_with("File \"") || line.text.starts_with("    ")) {
    if (text.starts_with("File \"")) add_frame(*own, text);
    own->last_line = number;
    return Part::Body;
  }
  // Straight after the frames, any name with a capital in its middle is the program's own exception.
  const std::string_view name = cut(text, ':').before;
  const bool is_own_class = number == own->last_line + 1 && name.size() > 1 &&
                            std::ranges::all_of(name, [](unsigned char c) { return std::isalpha(c) != 0; }) &&
                            name.substr(1) != lower(name.substr(1)) && name != upper(name);
  if (exception_type(text).empty() && !is_own_class) return Part::None;
  ended_ = std::move(*own);
  open_.erase(own);
  return Part::End;
}

}  // namespace stoker::explain
