// The Key=Value paragraphs of scontrol show.
#pragma once

#include "slurm/output/style.h"

namespace stoker::output {

struct RecordStyle {
  Style base;
  bool details = false;
  bool oneliner = false;
};

class RecordWriter {
 public:
  explicit RecordWriter(const RecordStyle& style) : style_(style) {}

  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    add(fmt::format(text, std::forward<Args>(args)...));
  }
  // "Key=Value", unless the value is empty.
  void line_if_any(std::string_view key, std::string_view value) {
    if (!value.empty()) line("{}={}", key, value);
  }
  // A line that belongs to the one before.
  void inner_line(const std::string& text) { add(style_.oneliner ? text : "  " + text); }

  std::string finish() && { return std::move(text_) + (style_.oneliner ? "\n" : "\n\n"); }

 private:
  void add(const std::string& text) {
    if (!text_.empty()) text_ += style_.oneliner ? " " : "\n   ";
    text_ += style_.base.for_terminal ? printable(text) : text;
  }

  const RecordStyle& style_;
  std::string text_;
};

}  // namespace stoker::output
