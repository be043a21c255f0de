#include "check/findings.h"

#include <cassert>

namespace stoker::checking {
namespace {

constexpr int kMostOfOneRule = 100;
constexpr std::size_t kLongestMessage = 1000;

// The list of rules in a line's `# stoker: disable=LIST`.
std::optional<std::string_view> disabled_by(std::string_view line) {
  const std::size_t mark = contains(line, '#') ? line.rfind("stoker") : std::string_view::npos;
  if (mark == std::string_view::npos || !trim(line.substr(0, mark)).ends_with('#')) return std::nullopt;
  const auto [order, rest] = cut(line.substr(mark), '=');
  const Strings verb = words(order, ": \t");
  if (!rest || verb.size() != 2 || (verb[1] != "disable" && verb[1] != "ignore")) return std::nullopt;
  const std::string_view list = trim(*rest);
  // A remark may follow, after a blank that no comma excuses.
  std::size_t end = list.find_first_of(" \t");
  while (end != std::string_view::npos && trim(list.substr(0, end)).ends_with(','))
    end = list.find_first_of(" \t", end + 1);
  return list.substr(0, end);
}

}  // namespace

Draft Findings::start(Level level, std::string_view rule, Span span, std::string message) {
  assert(contains(kRules, rule));
  const std::pair key{span.begin, rule};
  const auto earlier = found_.find(key);
  if (earlier != found_.end() ? earlier->second.level >= level : ++counts_[rule] > kMostOfOneRule)
    return Draft{dropped_ = {}};
  if (message.size() > kLongestMessage) message = message.substr(0, kLongestMessage) + "…";
  Finding& finding = found_[key] = {level, std::string{rule}, std::move(message)};
  texts_.locate(finding, span);
  return Draft{finding};
}

std::vector<Findings::Switch> Findings::read_switches() {
  const Strings names{kRules.begin(), kRules.end()};
  std::vector<Switch> switches;
  for (const Texts::File& file : texts_.files()) {
    for (const Line& line : file.lines) {
      const auto list = disabled_by(line.text);
      if (!list) continue;
      // Alone on its line it is for the whole script, and otherwise for the command that it ends.
      const Line* first = &line;
      while (first != file.lines.data() && std::prev(first)->text.ends_with('\\')) --first;
      const bool stands_alone = trim(trim(line.text).substr(1)).starts_with("stoker");
      const Span reach =
          stands_alone ? Span{file.base, std::string::npos} : Span{first->begin, line.end() + 1};
      for (const std::string_view item : split(*list, ',')) {
        const std::string rule = lower(trim(item));
        if (contains(kRules, rule)) {
          switches.push_back({rule, reach});
        } else if (counts_["unknown-rule"] < kMostOfOneRule) {
          const auto meant = nearest(rule, names);
          add(Level::Warning, "unknown-rule", line.span_of(trim(item)),
              "there is no rule \"{}\", so this switches nothing off", trim(item))
              .advise("{}", meant ? fmt::format("Did you mean {}?", *meant)
                                  : "A rule's name is in the brackets after each finding.");
        }
      }
    }
  }
  return switches;
}

std::vector<Finding> Findings::finish() && {
  const std::vector<Switch> switches = read_switches();
  std::vector<Finding> kept;
  for (auto& [key, finding] : found_) {
    const auto covers = [&place = key.first, &rule = key.second](const Switch& one) {
      return one.rule == rule && one.reach.begin <= place && place < one.reach.end;
    };
    if (std::ranges::any_of(switches, covers)) continue;
    // Other files are only read.
    std::erase_if(finding.repair, [&](const Edit& edit) { return !texts_.is_in_script(edit.span); });
    kept.push_back(std::move(finding));
  }
  return kept;
}

}  // namespace stoker::checking
