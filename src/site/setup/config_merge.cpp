#include "site/setup/config_merge.h"

#include <map>
#include <set>

#include "slurm/config_syntax.h"
#include "slurm/hostlist.h"

namespace stoker {
namespace {

// A line with its continuations.
struct Statement {
  std::string text;
  ConfigLine settings;  // none in a comment or an Include
  Strings nodes;        // of a NodeName line; any other has one, with no name
  std::string kind;     // with a node, this finds its like in another version of the file

  bool is_of_nodes() const { return !nodes.front().empty(); }
  std::string topic(const std::string& node) const { return kind + '\n' + node; }
};

struct ParsedVersion {
  std::vector<Statement> statements;
  std::map<std::string, const Statement*> by_topic;

  const Statement* find(const std::string& topic) const {
    const auto found = by_topic.find(topic);
    return found == by_topic.end() ? nullptr : found->second;
  }
};

// The same for lines that only their order tells apart, such as a node's several lines in gres.conf.
std::string subject_of(const Statement& statement) {
  if (statement.settings.empty()) return join(words(statement.text), " ");
  const ConfigSetting& first = statement.settings.front();
  if (first.is("NodeName")) return "nodename=" + lower(value_in(statement.settings, "Name"));
  return lower(first.key) + '=' + (first.is("PartitionName") ? first.value : "");
}

Result<ParsedVersion> parse_version(const std::string& path, std::string_view content) {
  std::string text = replace_all(replace_all(content, kByteOrderMark, ""), "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  if (text.ends_with('\n')) text.pop_back();
  const auto alone = [&](const std::string& name) -> Result<std::string> { return name == path ? text : ""; };
  std::map<std::string, ConfigLine> by_place;
  for (ConfigLine& line : TRY(read_config(path, alone, "any"))) by_place[line.front().place].swap(line);

  ParsedVersion version;
  int row = 0;
  bool continues = false;
  for (const std::string_view line : text.empty() ? std::vector<std::string_view>{} : split(text, '\n')) {
    ++row;
    if (!continues) version.statements.push_back({.settings = by_place[fmt::format("{}:{}", path, row)]});
    version.statements.back().text += fmt::format("{}\n", line);
    continues = trim(cut(line, '#').before).ends_with('\\');
  }
  std::map<std::pair<std::string, std::string>, int> seen;
  for (Statement& statement : version.statements) {
    if (!statement.settings.empty() && statement.settings.front().is("NodeName"))
      statement.nodes = expand_hostlist(statement.settings.front().value).value_or(Strings{});
    if (statement.nodes.empty()) statement.nodes.emplace_back();
    const std::string subject = subject_of(statement);
    statement.kind = fmt::format("{}\n{}", subject, seen[{subject, statement.nodes.front()}]);
    for (const std::string& node : statement.nodes) {
      ++seen[{subject, node}];
      version.by_topic.emplace(statement.topic(node), &statement);
    }
  }
  return version;
}

// All but the names of the nodes.
ConfigLine body_of(const Statement* statement) {
  if (statement == nullptr) return {};
  return {statement->settings.begin() + (statement->is_of_nodes() ? 1 : 0), statement->settings.end()};
}

std::string spelt(const ConfigLine& settings) {
  Strings items;
  for (const ConfigSetting& setting : settings) {
    const std::string_view quote = setting.value.find_first_of(kBlanks) != std::string::npos ? "\"" : "";
    items.push_back(fmt::format("{0}={1}{2}{1}", setting.key, quote, replace_all(setting.value, "#", "\\#")));
  }
  return join(items, " ");
}

std::string line_for(const Strings& nodes, std::string_view body) {
  return nodes.front().empty() ? std::string{body}
                               : fmt::format("NodeName={} {}", fold_hostlist(nodes), body);
}

std::string_view comment_in(std::string_view text) {
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '#' && text[i - 1] != '\\') return cut(text.substr(i), '\n').before;
  }
  return {};
}

class ConfigMerge {
 public:
  ConfigMerge(const ParsedVersion& earlier, const ParsedVersion& edited, const ParsedVersion& fresh,
              Strings& remarks)
      : earlier_(earlier), edited_(edited), fresh_(fresh), remarks_(remarks) {}

  std::string text() && {
    Strings pieces(1);
    for (const Statement& statement : edited_.statements)
      pieces.push_back(carry_over(statement, pieces.size()));
    // What is new follows the line that it follows in the generated file.
    std::size_t position = 0;
    for (const Statement& ours : fresh_.statements) {
      if (trim(ours.text).empty()) continue;
      if (const auto placed = positions_.find(&ours); placed != positions_.end()) position = placed->second;
      const Strings nodes = take_new_nodes(ours);
      if (nodes.empty()) continue;
      pieces[position] += nodes == ours.nodes ? ours.text : line_for(nodes, spelt(body_of(&ours))) + '\n';
    }
    return join(pieces, "");
  }

 private:
  // Those that neither other version has, and that are not yet written.
  Strings take_new_nodes(const Statement& ours) {
    Strings nodes;
    for (const std::string& node : ours.nodes) {
      const std::string topic = ours.topic(node);
      if (earlier_.find(topic) == nullptr && edited_.find(topic) == nullptr && written_.insert(topic).second)
        nodes.push_back(node);
    }
    return nodes;
  }

  void note(std::string remark) {
    if (!contains(remarks_, remark)) remarks_.push_back(std::move(remark));
  }

  ConfigLine merged_body(const ConfigLine& before, const ConfigLine& theirs, const ConfigLine& ours) {
    ConfigLine merged;
    for (ConfigSetting setting : theirs) {
      const std::string was = value_in(before, setting.key);
      const std::string now = value_in(ours, setting.key);
      if (now != was && setting.value == was) {
        if (now.empty()) continue;
        setting.value = now;
      } else if (now != was && setting.value != now) {
        note(fmt::format("{}: kept your {}, where stoker would now write {}", setting.place, spelt({setting}),
                         now.empty() ? "none" : now));
      }
      merged.push_back(std::move(setting));
    }
    for (const ConfigSetting& setting : ours) {
      if (find_setting(before, setting.key) == nullptr && find_setting(theirs, setting.key) == nullptr)
        merged.push_back(setting);
    }
    return merged;
  }

  std::string carry_over(const Statement& theirs, std::size_t position) {
    if (trim(theirs.text).empty()) return theirs.text;
    const std::string body = spelt(body_of(&theirs));
    std::map<std::string, Strings> nodes_by_body;
    for (const std::string& node : theirs.nodes) {
      const Statement* before = earlier_.find(theirs.topic(node));
      const Statement* ours = fresh_.find(theirs.topic(node));
      if (before != nullptr && ours == nullptr) {
        if (body == spelt(body_of(before))) continue;
        const std::string& place = theirs.settings.front().place;
        if (theirs.is_of_nodes()) {
          note(fmt::format("{}: a node or a GPU is gone, and your edit of it with it", place));
          continue;
        }
        note(fmt::format("{}: kept your line, which stoker would no longer write", place));
        before = nullptr;
      }
      Strings& nodes = nodes_by_body[spelt(merged_body(body_of(before), body_of(&theirs), body_of(ours)))];
      nodes.push_back(node);
      if (ours == nullptr) continue;
      const bool is_first = positions_.insert_or_assign(ours, position).second;
      // Once a line has been split by hand, there is no telling which part a new node belongs to.
      if (is_first && before != nullptr && before->nodes == theirs.nodes) {
        for (std::string& added : take_new_nodes(*ours)) nodes.push_back(std::move(added));
      }
    }
    std::string text;
    for (auto& [merged, nodes] : nodes_by_body) {
      if (merged == body && nodes == theirs.nodes) return theirs.text;
      std::ranges::sort(nodes, natural_less);
      const std::string_view comment = comment_in(theirs.text);
      text += fmt::format("{}{}{}\n", line_for(nodes, merged), comment.empty() ? "" : " ", comment);
    }
    return text;
  }

  const ParsedVersion& earlier_;
  const ParsedVersion& edited_;
  const ParsedVersion& fresh_;
  Strings& remarks_;
  std::set<std::string> written_;
  std::map<const Statement*, std::size_t> positions_;  // of fresh statements, among the pieces of the result
};

}  // namespace

Result<std::string> merge_config(const std::string& path, const ConfigVersions& versions, Strings& remarks) {
  const ParsedVersion earlier = TRY(parse_version(path, versions.earlier));
  const ParsedVersion edited = TRY(parse_version(path, versions.edited));
  const ParsedVersion fresh = TRY(parse_version(path, versions.fresh));
  return ConfigMerge{earlier, edited, fresh, remarks}.text();
}

}  // namespace stoker
