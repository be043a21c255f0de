#include "slurm/answers/site_facts.h"

#include <set>

namespace stoker {
namespace {

// Slurm escapes nothing, and these may run over many lines. They come after all that describes a node.
constexpr std::string_view kClosingText[] = {"Reason", "Comment", "Extra"};

std::vector<Facts> parse_records(std::string_view text, std::string_view opening) {
  std::vector<Facts> records;
  bool is_open = false;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(opening)) {
      records.emplace_back();
      is_open = true;
    }
    if (!is_open || trim(line).starts_with("OS=")) continue;
    for (const std::string& word : words(line)) {
      const auto [key, value] = cut(word, '=');
      is_open = is_open && !contains(kClosingText, key);
      if (is_open && value) records.back().add(key, *value);
    }
  }
  return records;
}

}  // namespace

void Facts::add(std::string_view key, std::string_view value) {
  const bool is_nothing = value == "(null)" || value == "N/A" || value == "UNLIMITED";
  values_.emplace(key, is_nothing ? "" : value);
}

const std::string& Facts::operator[](std::string_view key) const {
  static const std::string nothing;
  const auto found = values_.find(key);
  return found == values_.end() ? nothing : found->second;
}

Facts parse_shown_config(std::string_view text) {
  Facts config;
  for (const std::string_view line : split(text, '\n')) {
    if (const auto [key, value] = cut(line, '='); value) config.add(trim(key), trim(*value));
  }
  return config;
}

std::vector<Facts> parse_shown_nodes(std::string_view text) {
  std::vector<Facts> nodes;
  std::set<std::string> names;
  for (Facts& node : parse_records(text, "NodeName=")) {
    // A line of a comment may look like the start of a record.
    const bool is_whole = !node["CPUTot"].empty() && !node["RealMemory"].empty() && !node["State"].empty();
    if (is_whole && names.insert(node["NodeName"]).second) nodes.push_back(std::move(node));
  }
  return nodes;
}

std::vector<Facts> parse_shown_partitions(std::string_view text) {
  return parse_records(text, "PartitionName=");
}

std::vector<Facts> parse_shown_table(std::string_view text, std::string_view heading) {
  std::vector<Facts> rows;
  std::vector<std::string_view> headings;
  for (const std::string_view line : split(text, '\n')) {
    const auto cells = split(trim(line), '|');
    if (headings.empty()) {
      if (contains(cells, heading)) headings = cells;
    } else if (cells.size() == headings.size()) {
      Facts& row = rows.emplace_back();
      for (std::size_t i = 0; i < cells.size(); ++i) row.add(headings[i], cells[i]);
    }
  }
  return rows;
}

}  // namespace stoker
