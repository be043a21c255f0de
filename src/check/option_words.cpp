#include "check/option_words.h"

namespace stoker::checking {
namespace {

OptionFault::Kind kind_of_fault(std::span<const Flag> flags, std::string_view word) {
  const bool is_long = word.starts_with("--");
  const std::string_view name = cut(word.substr(is_long ? 2 : 1), '=').before;
  const auto matches = std::ranges::count_if(flags, [&](const Flag& flag) {
    return is_long ? flag.name.starts_with(name) : flag.letter != 0 && name == std::string{flag.letter};
  });
  if (matches == 1 || (is_long && contains(flags, name, &Flag::name))) return OptionFault::Kind::Argument;
  return matches == 0 ? OptionFault::Kind::Unknown : OptionFault::Kind::Ambiguous;
}

}  // namespace

Setting WrittenOption::setting(Origin origin) const {
  return {name, value ? std::optional{value->text()} : std::nullopt, origin};
}

std::vector<WrittenOption> take_options(Command command, std::span<const shell::Value>& words) {
  static const std::vector<Flag> kSbatchFlags = flags_of(kSbatch);
  static const std::vector<Flag> kSrunFlags = flags_of(kSrun);
  const std::vector<Flag>& flags = command == kSbatch ? kSbatchFlags : kSrunFlags;
  const auto scan = [&](const Strings& texts) { return scan_flags(flags, texts, FlagOrder::BeforeOperands); };
  const shell::Value& first = words.front();
  auto line = scan({first.text()});
  const bool takes_next = !line && words.size() > 1 && scan({first.text(), "value"});
  if (takes_next) line = scan({first.text(), words[1].text()});
  const shell::Value& last = words[takes_next ? 1 : 0];
  words = words.subspan(takes_next ? 2 : 1);

  const Span span{first.span().begin, std::max(first.span().end, last.span().end)};
  if (!line)
    return {{.word = first,
             .span = span,
             .fault = OptionFault{kind_of_fault(flags, first.text()), line.error().error}}};
  std::vector<WrittenOption> options;
  for (const GivenFlag& flag : line->flags) {
    WrittenOption option{.name = std::string{flag.name}, .word = first, .span = span};
    if (option.name == "tasks-per-node") option.name = "ntasks-per-node";
    if (flag.value) option.value = last.slice(last.text().size() - flag.value->size());
    options.push_back(std::move(option));
  }
  return options;
}

const WrittenOption* find_option(std::span<const WrittenOption> options, std::string_view name) {
  const auto last = std::ranges::find(options.rbegin(), options.rend(), name, &WrittenOption::name);
  return last == options.rend() ? nullptr : &*last;
}

}  // namespace stoker::checking
