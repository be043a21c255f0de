#include "check/directives.h"

#include "slurm/script.h"

namespace stoker::checking {
namespace {

// Of a line's words, and of a script's directives. The rest are not looked at.
constexpr std::size_t kMostDirectiveWords = 200;
constexpr std::size_t kMostDirectives = 2000;

Directive read_directive(const Line& line, std::string_view text, bool is_late) {
  Directive directive{line, is_late};
  const auto written = directive_words(text);
  directive.has_open_quote = !written;
  shell::Values all;
  for (const DirectiveWord& word : written.value_or(std::vector<DirectiveWord>{})) {
    if (all.size() == kMostDirectiveWords) break;
    const Span span = line.span_of(text.substr(word.begin, word.end - word.begin));
    all.emplace_back(word.text,
                     shell::Source{.span = span, .is_verbatim = word.text.size() == word.end - word.begin});
  }
  for (std::span<const shell::Value> rest = all; !rest.empty();) {
    const std::string& word = rest.front().text();
    // A word after an unknown option is taken for its value.
    const bool follows_unknown = !directive.options.empty() && directive.options.back().fault &&
                                 !directive.options.back().value && directive.strays.empty();
    if (word.starts_with('-') && word != "-" && word != "--") {
      std::ranges::move(take_options(kSbatch, rest), std::back_inserter(directive.options));
      continue;
    }
    if (follows_unknown) {
      directive.options.back().value = rest.front();
    } else {
      directive.strays.push_back(rest.front());
    }
    rest = rest.subspan(1);
  }
  return directive;
}

}  // namespace

Directives read_directives(const Texts& texts, const shell::Syntax* syntax) {
  Directives directives;
  const auto add = [&](const Line& line, std::string_view text, bool is_late) {
    if (directives.lines.size() == kMostDirectives) return;
    const std::string_view first = cut(trim(text), ' ').before;
    if (first == "hetjob" || first == "packjob" || first == ":") directives.is_foreign = true;
    Directive& directive = directives.lines.emplace_back(read_directive(line, text, is_late));
    if (directives.is_foreign && !directive.strays.empty() && directive.strays[0] == first)
      directive.strays.clear();
  };
  for (const Line& line : texts.script().lines) {
    if (directives.first_command == nullptr && is_command(line.text)) directives.first_command = &line;
    const bool is_late = directives.first_command != nullptr;
    const auto text = directive_text(is_late ? trim(line.text) : line.text);
    if (!is_late && text) {
      add(line, *text, false);
    } else if (!is_late) {
      directives.other_comments.push_back(line);
      directives.is_foreign |= is_foreign_directive(line);
    } else if (text && trim(*text).starts_with('-')) {
      // One in a here-document or a string is for another job.
      const std::size_t hash = line.span_of(trim(line.text)).begin;
      if (syntax == nullptr || std::ranges::binary_search(syntax->comments, hash, {}, &Span::begin))
        add(line, *text, true);
    }
  }
  return directives;
}

}  // namespace stoker::checking
