#include "cli/offers.h"

namespace stoker {
namespace {

// Stands in for the unfinished word, so that the real parser says what belongs there: it comes back as an
// unknown flag, as a flag's value, or as an operand where flags have ended.
constexpr std::string_view kCursorWord = "--\x01";

void offer(Offers& offers, std::string_view begun, std::string text, std::string_view meaning = "") {
  if (text.starts_with(begun)) offers.words.push_back({std::move(text), std::string{meaning}});
}

// For a placeholder of --help, such as FILE or append|truncate. `lead` is the "--flag=" before it, if any.
Offers offers_in_place_of(std::string_view placeholder, std::string_view lead, std::string_view begun) {
  constexpr std::array kFiles{"FILE",   "PATTERN",     "SCRIPT",    "IMAGE",
                              "SOURCE", "DESTINATION", "RECORDING", "ARGUMENTS"};
  if (placeholder == kOnFlag.value) placeholder = "local|slurm|ssh://";
  if (placeholder == "SITE") placeholder = "slurm|ssh://";
  Offers offers;
  for (const std::string& choice : words(placeholder, "[]|.")) {
    if (contains(kFiles, choice) || choice == "SRC") return {Offers::Kind::Files};
    if (choice == "DIR") return {Offers::Kind::Folders};
    if (choice == "COMMAND" || choice == "PROGRAM") return {Offers::Kind::Programs};
    const bool is_literal = choice == lower(choice) && choice.front() != ':' && !choice.ends_with(':');
    if (is_literal && contains(placeholder, '|')) offer(offers, begun, fmt::format("{}{}", lead, choice));
  }
  return offers;
}

// The placeholders of a synopsis in order, without its flags. "--" stays.
Strings placeholders_of(const Topic& topic) {
  if (topic.operands.find(" | ") != std::string::npos) {
    Strings first_words;
    for (const std::string& form : words(topic.operands, "|")) first_words.push_back(words(form).front());
    return {join(first_words, "|")};
  }
  Strings placeholders;
  bool is_value = false;
  for (const std::string& word : words(replace_all(topic.operands, " or ", "|"))) {
    const std::string bare = join(words(word, "[]"), "");
    const bool is_flag = bare.starts_with('-') && bare != "--";
    if (!is_flag && !is_value && bare != "OPTIONS" && bare != "SBATCH") placeholders.push_back(bare);
    is_value = is_flag && !word.ends_with(']');
  }
  return placeholders;
}

Offers operand_offers(const Topic& topic, Arguments before, std::size_t position, std::string_view begun) {
  Strings placeholders = placeholders_of(topic);
  const auto dashes = std::ranges::find(placeholders, "--");
  const auto typed_dashes = std::ranges::find(before, "--");
  if (dashes != placeholders.end() && typed_dashes != before.end()) {
    position = before.end() - typed_dashes - 1;
    placeholders.erase(placeholders.begin(), dashes + 1);
  }
  std::erase(placeholders, "--");
  if (placeholders.empty()) return {};
  if (placeholders.back() == "COMMAND...") placeholders.emplace_back("ARGUMENTS");
  const bool repeats = placeholders.back().ends_with("...") || placeholders.back() == "ARGUMENTS";
  if (position >= placeholders.size() && !repeats) return {};
  return offers_in_place_of(placeholders[std::min(position, placeholders.size() - 1)], "", begun);
}

Offers flag_offers(const Topic& topic, std::string_view begun) {
  if (const auto [name, value] = cut(begun, '='); value) {
    const Strings whole{std::string{begun}};
    const auto line = scan_flags(topic.flags, whole, topic.order);
    if (!line || line->flags.empty() || !name.starts_with("--")) return {};
    const Flag& flag = *std::ranges::find(topic.flags, line->flags.front().name, &Flag::name);
    return offers_in_place_of(flag.value, begun.substr(0, name.size() + 1), begun);
  }
  Offers offers;
  for (const Flag& flag : topic.flags) {
    const bool is_hidden_by_own = &*std::ranges::find(topic.flags, flag.name, &Flag::name) != &flag;
    const bool is_useless = flag.help.starts_with("refused: ") || flag.help.starts_with("no meaning here");
    if (flag.help.empty() || is_useless || is_hidden_by_own) continue;
    const bool needs_value = !scan_flags({&flag, 1}, Strings{fmt::format("--{}", flag.name)}, topic.order);
    offer(offers, begun, fmt::format("--{}{}", flag.name, needs_value ? "=" : ""), flag.help);
  }
  return offers;
}

}  // namespace

Offers offers_for(const Topic& topic, Arguments before, std::string_view begun) {
  Strings typed{before.begin(), before.end()};
  typed.emplace_back(kCursorWord);
  const bool has_actions = !topic.actions.empty();
  const auto line = scan_flags(topic.flags, typed, has_actions ? FlagOrder::BeforeOperands : topic.order,
                               UnknownFlags::Keep);
  if (!line) return {};
  const bool flags_have_ended = !line->operands.empty() && line->operands.back() == kCursorWord;
  const std::size_t operands_before = line->operands.size() - (flags_have_ended ? 1 : 0);
  if (has_actions && operands_before > 0) {
    const Arguments rest = before.last(operands_before - 1);
    if (topic.name.empty() && line->operands.front() == "help" && rest.empty())
      return offers_for(topic, rest, begun);
    const Topic* action = topic.action(line->operands.front());
    return action != nullptr ? offers_for(*action, rest, begun) : Offers{};
  }
  if (!flags_have_ended) {
    if (const std::string_view name = line->flags.back().name; !name.empty())
      return offers_in_place_of(std::ranges::find(topic.flags, name, &Flag::name)->value, "", begun);
    if (begun.starts_with('-')) return flag_offers(topic, begun);
  }
  if (!has_actions) return operand_offers(topic, before, operands_before, begun);
  Offers offers;
  for (const Topic& action : topic.actions)
    offer(offers, begun, std::string{action.last_word()}, action.headline());
  return offers;
}

}  // namespace stoker
