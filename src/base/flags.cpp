#include "base/flags.h"

#include <getopt.h>

namespace stoker {
namespace {

constexpr int kFirstLongCode = 256;
constexpr int kOperandCode = 1;

int argument_kind(const Flag& flag) {
  if (flag.value.empty()) return no_argument;
  return flag.value.starts_with('[') && flag.value.find(']') == flag.value.size() - 1 ? optional_argument
                                                                                      : required_argument;
}

Failure explain_unknown(std::span<const Flag> table, std::string_view word) {
  const std::string_view name = cut(word.substr(2), '=').before;
  Strings names;
  Strings completions;
  for (const Flag& flag : table) {
    names.emplace_back(flag.name);
    if (flag.name.starts_with(name)) completions.push_back(fmt::format("'--{}'", flag.name));
  }
  if (completions.size() > 1) {
    return fail("option '--{}' is ambiguous; possibilities: {}", name, join(completions, " "));
  }
  Failure failure = fail("unrecognized option '{}'", word);
  if (const auto meant = nearest(name, names)) return std::move(failure).advise("Did you mean --{}?", *meant);
  return failure;
}

// getopt leaves in `optopt` the code of a flag that it knew, and 0 for a long one that it did not.
Failure explain(std::span<const Flag> table, int verdict, std::string_view word) {
  if (optopt == 0) return explain_unknown(table, word);
  if (optopt >= kFirstLongCode) {
    return fail("option '--{}' {} an argument", table[optopt - kFirstLongCode].name,
                verdict == ':' ? "requires" : "doesn't allow");
  }
  const char letter = static_cast<char>(optopt);
  return fail("{} -- '{}'", verdict == ':' ? "option requires an argument" : "invalid option", letter);
}

}  // namespace

bool CommandLine::has(std::string_view name) const {
  return std::ranges::find(flags, name, &GivenFlag::name) != flags.end();
}

std::optional<std::string> CommandLine::value(std::string_view name) const {
  const auto last = std::ranges::find(flags.rbegin(), flags.rend(), name, &GivenFlag::name);
  return last == flags.rend() ? std::nullopt : last->value;
}

Strings CommandLine::list(std::string_view name) const {
  Strings items;
  for (const GivenFlag& flag : flags) {
    if (flag.name != name || !flag.value) continue;
    for (std::string& item : words(*flag.value, ",")) items.push_back(std::move(item));
  }
  return items;
}

tl::expected<CommandLine, FlagError> scan_flags(std::span<const Flag> table, Arguments arguments,
                                                FlagOrder order, UnknownFlags unknown) {
  // Neither mode permutes the arguments, so positions stay true and the const_cast is safe.
  std::string letters = order == FlagOrder::BeforeOperands ? "+:" : "-:";
  std::vector<option> options(table.size() + 1);
  for (std::size_t i = 0; i < table.size(); ++i) {
    // Names are literals, so they end in NUL.
    options[i] = {table[i].name.data(), argument_kind(table[i]), nullptr,
                  kFirstLongCode + static_cast<int>(i)};
    if (table[i].letter != 0) letters.append(1, table[i].letter).append(options[i].has_arg, ':');
  }
  std::vector<char*> argv{const_cast<char*>("")};
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  const int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);

  CommandLine line;
  optind = 0;
  while (true) {
    const std::size_t word = std::max(optind, 1) - 1;
    const int code = getopt_long(argc, argv.data(), letters.c_str(), options.data(), nullptr);
    if (code == -1) break;
    if (code == '?' && optopt == 0 && unknown == UnknownFlags::Keep) {
      line.flags.push_back({"", arguments[word], word});
      continue;
    }
    if (code == '?' || code == ':') {
      return tl::make_unexpected(
          FlagError{explain(table, code, arguments[word]).exit_code(kExitMisuse).error(), word});
    }
    if (code == kOperandCode) {
      line.operands.emplace_back(optarg);
      continue;
    }
    const Flag& flag = code >= kFirstLongCode ? table[code - kFirstLongCode]
                                              : *std::ranges::find(table, code, &Flag::letter);
    line.flags.push_back(
        {flag.name, optarg != nullptr ? std::optional<std::string>{optarg} : std::nullopt, word});
  }
  line.operands.insert(line.operands.end(), arguments.begin() + (optind - 1), arguments.end());
  return line;
}

Result<CommandLine> parse_flags(std::span<const Flag> table, Arguments arguments, FlagOrder order,
                                UnknownFlags unknown) {
  auto line = scan_flags(table, arguments, order, unknown);
  if (!line) return Failure{line.error().error}.advise("--help lists the options.");
  return *std::move(line);
}

std::string describe_flags(std::span<const Flag> table) {
  std::string text;
  for (const Flag& flag : table) {
    if (flag.help.empty()) continue;
    std::string form = flag.letter != 0 ? fmt::format("-{}, --{}", flag.letter, flag.name)
                                        : fmt::format("    --{}", flag.name);
    if (argument_kind(flag) == optional_argument) {
      form += fmt::format("[={}", flag.value.substr(1));
    } else if (!flag.value.empty()) {
      form += fmt::format("={}", flag.value);
    }
    text += fmt::format("  {:<32} {}\n", form, flag.help);
  }
  return text;
}

}  // namespace stoker
