#include "cli/catalogue.h"

#include "commands/help.h"

namespace stoker {
namespace {

// What a summary's line "  NAME OPERANDS  meaning" says of an action.
std::optional<Topic> listed_action(const Verb& parent, std::string_view name) {
  for (const std::string_view line : split(parent.summary, '\n')) {
    if (!line.starts_with("  ") || cut(trim(line), ' ').before != name) continue;
    const std::string_view rest = trim(line).substr(name.size());
    const std::size_t gap = std::min(rest.find("  "), rest.size());
    return Topic{.name = fmt::format("{} {}", parent.name, name),
                 .operands = std::string{trim(rest.substr(0, gap))},
                 .summary = std::string{trim(rest.substr(gap))},
                 .has_page = false};
  }
  return std::nullopt;
}

Topic topic_of(const Verb& verb) {
  Topic topic{std::string{verb.name},
              std::string{verb.operands},
              std::string{verb.summary},
              std::string{verb.example},
              flags_of(verb),
              verb.order,
              verb.flags.size()};
  for (const VerbAction& action : verb.actions != nullptr ? verb.actions() : std::vector<VerbAction>{}) {
    auto listed = listed_action(verb, action.name);
    if (!listed) continue;
    for (const Flag& flag : topic.flags) {
      if (flag.name == "help" || contains(action.flags, flag.name)) listed->flags.push_back(flag);
    }
    topic.actions.push_back(action.verb != nullptr ? topic_of(*action.verb) : *std::move(listed));
  }
  return topic;
}

Topic topic_of(const CommandHelp& help, std::vector<Flag> flags) {
  const auto [name, operands] = cut(help.synopsis, ' ');
  Topic topic{std::string{name}, std::string{operands.value_or("")}, std::string{help.summary},
              std::string{help.example}, std::move(flags)};
  topic.own_flags = topic.flags.size();
  return topic;
}

Topic topic_of(const CommandHelp& help, Command command) {
  Topic topic = topic_of(help, flags_of(command));
  topic.order = FlagOrder::BeforeOperands;
  topic.table_column = command;
  return topic;
}

Topic topic_of(const query::Command& command) {
  Topic topic = topic_of({command.synopsis, command.summary, command.example},
                         {command.flags.begin(), command.flags.end()});
  for (const std::string& verb : &command == &kScontrolCommand ? scontrol_verbs() : Strings{})
    topic.actions.push_back({.name = topic.name + " " + verb, .flags = topic.flags, .has_page = false});
  return topic;
}

}  // namespace

std::string_view Topic::last_word() const { return std::string_view{name}.substr(name.rfind(' ') + 1); }

const Topic* Topic::action(std::string_view word) const {
  const auto found = std::ranges::find(actions, word, &Topic::last_word);
  return found == actions.end() ? nullptr : &*found;
}

Topic catalogue() {
  Topic root{.operands = "COMMAND [OPTIONS]",
             .summary = std::string{kWhatStokerIs},
             .example = std::string{kRunVerb.example},
             .flags = {{"help", 'h', "", "list the commands"}, {"version", 'V', "", "show stoker's version"}},
             .own_flags = 2};
  for (const Verb* verb : kVerbs) root.actions.push_back(topic_of(*verb));
  root.actions.push_back(topic_of(kSbatchHelp, kSbatch));
  root.actions.push_back(topic_of(kSrunHelp, kSrun));
  root.actions.push_back(topic_of(kSallocHelp, kSalloc));
  for (const query::Command* command :
       {&kSqueueCommand, &kSinfoCommand, &kScancelCommand, &kScontrolCommand, &kSacctCommand, &kSstatCommand,
        &kSacctmgrCommand, &kSshareCommand, &kSprioCommand, &kSbcastCommand})
    root.actions.push_back(topic_of(*command));
  for (std::size_t i = 0; i < kSiteVerbs.size(); ++i) {
    Topic alias = topic_of(*kSiteVerbs.at(i));
    if (alias.name != kSiteCommands.at(i)) {
      alias.summary = fmt::format("Another name for `stoker {}`.", alias.name);
      alias.name = kSiteCommands.at(i);
      alias.has_page = false;
    }
    root.actions.push_back(std::move(alias));
  }
  return root;
}

}  // namespace stoker
