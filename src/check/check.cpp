#include "check/check.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "check/rules/rules.h"
#include "slurm/script.h"

namespace stoker {
namespace checking {
namespace {

// One repair may bring another to light.
constexpr int kMostRoundsOfRepair = 8;

std::optional<std::int64_t> ranks_of(const Action& action, const Job& job) {
  const Shape& shape = action.step() != nullptr ? action.step()->shape : job.shape;
  if (action.program() == "stoker" && spreads(action.call.words) && !action.mentions("--per-node"))
    return shape.gpus;
  if (spreads(action.call.words)) return std::nullopt;
  const std::optional<int> copies = action.step() != nullptr ? shape.tasks : 1;
  const Launcher* launcher = action.forking_launcher();
  if (launcher == nullptr) return copies;
  if (launcher->total) return launcher->total->number();
  const bool takes_all = launcher->per_node ? is_listed("gpu auto", launcher->per_node->value.text())
                                            : launcher->kind != Launcher::Kind::Torchrun;
  std::optional<std::int64_t> each = launcher->per_node ? launcher->per_node->number() : 1;
  if (takes_all) each = shape.visible_gpus();
  if (!copies || each < 1 || launcher->has_hidden_options || launcher->hostfile) return std::nullopt;
  return times(*copies, *each);
}

std::optional<Outline> outline_of(const Job& job, const Trace& trace) {
  const auto demand = make_demand(job.asked(), {});
  if (job.is_unknown || !demand || job.has_doubtful_size()) return std::nullopt;
  Outline outline{.partition = join(job.request().partitions, ","), .time_limit = job.request().time_limit};
  if (job.given) {
    outline.is_granted = true;
    outline.partition = job.partition()->name;
    outline.size = *job.given;
    outline.size.tasks = job.shape.tasks.value_or(outline.size.tasks);
    outline.time_limit = (*job.admission)->wants.front().time_limit;
  } else {
    outline.size = smallest_size(*demand, 0);
    outline.has_whole_nodes = job.has_whole_nodes;
  }
  if (job.request().array)
    outline.array_tasks = static_cast<std::int64_t>(job.request().array->indices.size());
  for (const Action& action : trace.actions) {
    if (!action.is_work) continue;
    const auto ranks = ranks_of(action, job);
    outline.ranks = std::max(outline.ranks, ranks);
    if (ranks) continue;
    outline.ranks.reset();
    break;
  }
  return outline;
}

// With Slurm's letters for the variables that the shell would have filled in.
std::optional<std::string> as_log_pattern(const shell::Value& value) {
  std::string pattern;
  for (std::size_t at = 0; at < value.text().size(); ++at) {
    if (value.text()[at] != shell::kUnknown) {
      pattern += value.text()[at];
      continue;
    }
    const shell::Value piece = value.slice(at, at + 1);
    const std::string_view variable = piece.traits() != 0 ? piece.source_of(piece.traits()).variable : "";
    if (!is_listed("SLURM_JOB_ID SLURM_JOBID", variable)) return std::nullopt;
    pattern += "%j";
  }
  return pattern;
}

Strings step_logs_of(const Trace& trace) {
  Strings patterns;
  for (const Step& step : trace.steps) {
    for (const std::string_view name : {"output", "error"}) {
      const WrittenOption* option = find_option(step.written, name);
      const auto pattern = option != nullptr && option->value ? as_log_pattern(*option->value) : std::nullopt;
      if (pattern && !is_listed("none all /dev/null", *pattern) && !contains(patterns, *pattern))
        patterns.push_back(*pattern);
    }
  }
  return patterns;
}

Review review(const Subject& subject, std::string text) {
  Texts texts{subject.name, std::move(text)};
  const std::string& source = texts.script().text;
  const Strings shebang = shebang_of(source);
  const bool is_shell_script = shebang.empty() || is_shell(base_name(shebang[0]));
  const auto program =
      std::make_shared<const shell::Program>(shell::Value::verbatim(is_shell_script ? source : "", 0));
  const Directives directives = read_directives(texts, is_shell_script ? &program->syntax : nullptr);
  const Job job{subject, directives};
  const Trace trace = trace_job(subject, job, shebang, program, texts);

  const Script script{subject, texts, directives, job, trace, is_shell_script};
  Findings found{texts};
  for (const auto family : kFamilies) family(script, found);
  return {std::move(found).finish(), outline_of(job, trace), step_logs_of(trace)};
}

// Makes each repair that touches no earlier one. Returns their rules.
Strings make_repairs(std::string& text, std::span<const Finding> findings) {
  Strings rules;
  std::vector<Edit> edits;
  const auto overlaps = [&](const Edit& edit) {
    return std::ranges::any_of(edits, [&](const Edit& other) {
      return edit.span.begin <= other.span.end && other.span.begin <= edit.span.end;
    });
  };
  for (const Finding& finding : findings) {
    if (finding.repair.empty() || std::ranges::any_of(finding.repair, overlaps)) continue;
    std::ranges::copy(finding.repair, std::back_inserter(edits));
    rules.push_back(finding.rule);
  }
  std::ranges::sort(edits, std::greater{}, &Edit::span);
  for (const Edit& edit : edits)
    text.replace(edit.span.begin, edit.span.end - edit.span.begin, edit.replacement);
  return rules;
}

}  // namespace
}  // namespace checking

int Review::count(Level level) const {
  return static_cast<int>(std::ranges::count(findings, level, &Finding::level));
}

Review check(const Subject& subject) {
  using namespace checking;
  const Texts as_saved{subject.name, subject.text};
  Findings damage{as_saved};
  const bool is_text = check_bytes(as_saved, damage);
  std::vector<Finding> findings = std::move(damage).finish();
  if (!is_text) return {findings};

  // The other rules read it as it was meant, so that one cause makes one finding.
  const auto repaired =
      std::ranges::find_if(findings, [](const Finding& one) { return !one.repair.empty(); });
  Review result =
      review(subject, repaired != findings.end() ? repaired->repair[0].replacement : subject.text);
  std::erase_if(findings, [](const Finding& one) { return one.rule == "unknown-rule"; });
  result.findings.insert(result.findings.begin(), findings.begin(), findings.end());
  return result;
}

Mended mend(Subject subject) {
  Mended mended;
  Review before = check(subject);
  for (int round = 0; round < checking::kMostRoundsOfRepair; ++round) {
    Subject next = subject;
    const Strings rules = checking::make_repairs(next.text, before.findings);
    if (rules.empty()) break;
    Review after = check(next);
    // A repair that does not take would be made again and again.
    const auto count_in = [](const Review& review, const std::string& rule) {
      return std::ranges::count(review.findings, rule, &Finding::rule);
    };
    if (std::ranges::none_of(
            rules, [&](const std::string& rule) { return count_in(after, rule) < count_in(before, rule); }))
      break;
    mended.rules.insert(rules.begin(), rules.end());
    subject = std::move(next);
    before = std::move(after);
  }
  mended.text = std::move(subject.text);
  return mended;
}

}  // namespace stoker
