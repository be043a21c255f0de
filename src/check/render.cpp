#include "check/render.h"

#include "base/encoding.h"
#include "base/json.h"
#include "model/sizes.h"

namespace stoker {
namespace {

// Of a long line, so many characters are shown round the caret.
constexpr int kShownBefore = 70;
constexpr int kShownInAll = 140;

std::string_view name_of(Level level) {
  return level == Level::Error ? "error" : level == Level::Warning ? "warning" : "hint";
}

struct Excerpt {
  std::string text;
  std::string marks;
};

Excerpt excerpt_of(const Finding& finding) {
  const int first = finding.column > kShownInAll - kShownBefore / 2 ? finding.column - kShownBefore : 1;
  Excerpt excerpt{first > 1 ? "..." : "", first > 1 ? "   " : ""};
  std::string_view rest = finding.source_line;
  for (int column = 1; !rest.empty() && column < first + kShownInAll; ++column) {
    std::size_t length = 1;
    while (length < rest.size() && continues_character(rest[length])) ++length;
    const std::string_view character = rest.substr(0, length);
    rest.remove_prefix(length);
    if (column < first) continue;
    const std::string shown = character == "\t" ? " " : printable(character);
    excerpt.text += shown;
    if (column >= finding.column + finding.width) continue;
    // An escape takes as many cells as it has bytes, and fmt knows which characters are wide.
    const std::size_t cells = shown.size() == 1 || shown.size() != character.size()
                                  ? shown.size()
                                  : 2 + shown.size() - fmt::format("{:2}", shown).size();
    excerpt.marks.append(cells, column < finding.column ? ' ' : '~');
  }
  if (!rest.empty()) excerpt.text += "...";
  excerpt.marks.replace(std::min(excerpt.marks.find('~'), excerpt.marks.size()), 1, "^");
  return excerpt;
}

Json as_json(const Finding& finding) {
  return {{"file", finding.file},     {"line", finding.line},
          {"column", finding.column}, {"level", name_of(finding.level)},
          {"rule", finding.rule},     {"message", finding.message},
          {"fix", finding.fix},       {"repairable", !finding.repair.empty()}};
}

Json as_json(const Outline& outline) {
  const Tres& size = outline.size;
  const bool has_limit = outline.time_limit && outline.time_limit != kUnlimitedTime;
  return {{"partition", or_null(outline.partition)},
          {"nodes", size.nodes},
          {"tasks", size.tasks},
          {"cpus", outline.has_whole_nodes ? Json() : Json(size.cpus)},
          {"gpus", size.gpu_count()},
          {"memory_bytes", size.memory > 0 ? Json(size.memory * kBytesPerMiB) : Json()},
          {"ranks", known(outline.ranks)},
          {"time_limit_s", has_limit ? Json(Seconds{*outline.time_limit}.count()) : Json()},
          {"array_tasks", outline.array_tasks},
          {"most_billing_units", known(outline.most_billing_units())}};
}

}  // namespace

std::string finding_as_text(const Finding& finding, bool colour) {
  const auto painted = [&](std::string_view code, std::string_view text) {
    return colour ? fmt::format("\033[{}m{}\033[0m", code, text) : std::string{text};
  };
  const std::string_view tint = finding.level == Level::Error     ? "1;31"
                                : finding.level == Level::Warning ? "1;35"
                                                                  : "1;36";
  const Excerpt excerpt = excerpt_of(finding);
  return fmt::format(
      "{} {} {} [{}]\n{:>5} | {}\n      | {}\n      = {}{}\n",
      painted("1", fmt::format("{}:{}:{}:", printable(finding.file), finding.line, finding.column)),
      painted(tint, fmt::format("{}:", name_of(finding.level))), printable(finding.message), finding.rule,
      finding.line, excerpt.text, painted(tint, excerpt.marks), printable(finding.fix),
      finding.repair.empty() ? "" : " (--fix does this.)");
}

std::string outline_as_text(const Outline& outline) {
  const Tres& size = outline.size;
  Strings parts{counted(size.nodes, outline.has_whole_nodes ? "whole node" : "node"),
                counted(size.tasks, "task")};
  for (const GpuCount& gpus : size.gpus) {
    if (gpus.count > 0) parts.push_back(counted(gpus.count, gpus.type.empty() ? "GPU" : gpus.type + " GPU"));
  }
  if (size.gpu_count() == 0 && !outline.has_whole_nodes) parts.emplace_back("no GPU");
  if (outline.ranks) parts.push_back(counted(*outline.ranks, "rank"));
  if (!outline.has_whole_nodes) parts.push_back(counted(size.cpus, "CPU"));
  if (size.memory > 0) parts.push_back(human_memory(size.memory));
  std::string text = join(parts, ", ");
  if (!outline.partition.empty()) text += " in partition " + outline.partition;
  if (outline.time_limit)
    text += outline.time_limit == kUnlimitedTime ? ", without a time limit"
                                                 : ", for up to " + human_duration(*outline.time_limit);
  if (outline.array_tasks > 1) text += fmt::format(", {} times over", outline.array_tasks);
  if (const auto units = outline.most_billing_units())
    text += fmt::format(": at most {:.0f} billing units", std::ceil(*units));
  return printable(text);
}

std::string tally_as_text(const Review& review) {
  Strings parts;
  for (const Level level : {Level::Error, Level::Warning, Level::Hint}) {
    if (review.count(level) > 0) parts.push_back(counted(review.count(level), name_of(level)));
  }
  return parts.empty() ? "no findings" : join(parts, ", ");
}

std::string reviews_as_json(std::span<const NamedReview> reviews) {
  Json findings = Json::array();
  Json scripts = Json::array();
  for (const auto& [file, review] : reviews) {
    for (const Finding& finding : review.findings) findings.push_back(as_json(finding));
    scripts.push_back({{"file", file}, {"gets", review.outline ? as_json(*review.outline) : Json()}});
  }
  return json_text({{"findings", findings}, {"scripts", scripts}});
}

}  // namespace stoker
