// What is the same for a job in any state: its name, its script's faults, and its array.
#include "explain/evidence.h"
#include "explain/log/root_cause.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"

namespace stoker::explain {
namespace {

// Each costs a reading of its logs.
constexpr std::size_t kMostTasksExamined = 32;

// The rules of `stoker check` whose faults lead to it.
std::string_view rules_behind(const Diagnosis& diagnosis) {
  if (diagnosis.signature == "hang")
    return "idle-nodes early-rank rendezvous launcher-count launcher-per-task endless-wait";
  if (diagnosis.signature == "no-start") return "log-folder";
  if (diagnosis.signature == "background") return "no-wait";
  const auto known = std::ranges::find(signatures(), diagnosis.signature, &Signature::name);
  return known == signatures().end() ? "" : known->rules;
}

std::string as_sentence(std::string text) {
  if (!text.empty() && !text.ends_with('.') && !text.ends_with('?')) text += '.';
  return text;
}

void cite(Diagnosis& diagnosis, const Finding& finding, std::string_view lead) {
  diagnosis.details.push_back(
      fmt::format("{} {}:{}: {}", lead, finding.file, finding.line, as_sentence(finding.message)));
  diagnosis.related.push_back({finding.file, finding.line, finding.source_line});
}

// Of LR = 0.1 the log says only that there is no command LR.
void suspect_assignment(Diagnosis& diagnosis, std::span<const Finding> findings) {
  if (diagnosis.signature != "command") return;
  const auto is_the_command = [&](const Finding& finding) {
    if (finding.rule != "spaced-assignment") return false;
    return !diagnosis.evidence ||
           std::ranges::any_of(words(finding.source_line, " \t=;"), [&](const std::string& word) {
             return diagnosis.evidence->text.find(fmt::format(": {}: ", word)) != std::string::npos;
           });
  };
  if (std::ranges::none_of(findings, is_the_command)) return;
  const Verdict verdict = diagnosis.verdict;
  const std::string said{text_after(diagnosis.cause, ": ")};
  blame(diagnosis, signature_named("assignment"), {.rank = diagnosis.rank, .node = diagnosis.node}, said);
  diagnosis.verdict = verdict;
}

// The usual fix is to ask for GPUs, which is no use to a job that had some.
void weigh_held_gpus(Diagnosis& diagnosis, const JobRecord& job) {
  if (!contains(words("no-gpu no-amd-gpu no-gpu-listed"), diagnosis.signature)) return;
  const int held = totals(job.allocation).gpu_count();
  if (held == 0) return;
  const bool has_real = std::ranges::any_of(job.allocation, [](const NodeShare& node) {
    return std::ranges::any_of(node.gpus, [](const HeldGpu& one) { return !one.gpu.is_virtual; });
  });
  diagnosis.fix =
      has_real
          ? fmt::format("The job had {}, so see that srun's options pass them on. {}", counted(held, "GPU"),
                        text_after(diagnosis.fix, ". "))
          : fmt::format(
                "The job had {}, which no program can compute on. Let the program fall back to the CPU here, "
                "or run the job where there are real GPUs.",
                counted(held, "virtual GPU"));
}

void weigh_script(Diagnosis& diagnosis, std::span<const Finding> findings) {
  if (diagnosis.verdict == Verdict::Healthy) return;
  suspect_assignment(diagnosis, findings);
  Strings rules = words(rules_behind(diagnosis));
  // A directive that was ignored leaves the job with too little of something.
  if (contains(rules, "unit") || contains(rules, "no-gpu")) rules.emplace_back("late-directive");
  const Finding* best = nullptr;
  for (const Finding& finding : findings) {
    if (contains(rules, finding.rule) && (best == nullptr || finding.level > best->level)) best = &finding;
  }
  if (best != nullptr) {
    cite(diagnosis, *best, best->level == Level::Hint ? "It may come from" : "It comes from");
    if (best->level != Level::Hint && !best->fix.empty())
      diagnosis.fix = fmt::format("At {}:{}: {}", best->file, best->line, best->fix);
  } else if (diagnosis.verdict == Verdict::Unexplained) {
    const auto certain = std::ranges::find(findings, Level::Error, &Finding::level);
    if (certain != findings.end()) cite(diagnosis, *certain, "Suspect");
  }
  const auto lost = std::ranges::find(findings, "lost-status", &Finding::rule);
  if (lost != findings.end() && diagnosis.state == JobState::Completed &&
      diagnosis.verdict != Verdict::Doubtful)
    cite(diagnosis, *lost, "The exit status is lost at");
}

int gravity(Verdict verdict) {
  constexpr std::array kGravestFirst{Verdict::Failed,   Verdict::Unexplained, Verdict::Hung,   Verdict::Stuck,
                                     Verdict::Doubtful, Verdict::Waiting,     Verdict::Healthy};
  return static_cast<int>(kGravestFirst.end() - std::ranges::find(kGravestFirst, verdict));
}

// Those that are most likely to have something to tell come first.
int place_in_line(const JobRecord& task) {
  if (task.state == JobState::Completed) return 4;
  if (task.state == JobState::Cancelled) return 3;
  return is_finished(task.state) ? 0 : task.state == JobState::Pending ? 1 : 2;
}

std::string count_states(std::span<const JobRecord> tasks) {
  std::map<JobState, std::size_t> counts;
  for (const JobRecord& task : tasks) counts[task.state] += task.array ? task.array->tasks.size() : 1;
  Strings parts;
  for (const auto& [state, count] : counts) parts.push_back(fmt::format("{} {}", count, state_name(state)));
  return fmt::format("Array {} has {}.", tasks.front().named_id(), join(parts, ", "));
}

}  // namespace

Diagnosis diagnose(const Evidence& evidence) {
  const JobRecord& job = evidence.job;
  Diagnosis diagnosis = job.state == JobState::Pending ? diagnose_waiting(evidence)
                        : is_finished(job.state)       ? diagnose_ended(evidence)
                                                       : diagnose_running(evidence);
  diagnosis.job = format_job_id(job);
  diagnosis.name = job.request.name;
  diagnosis.state = job.state;
  weigh_preemption(diagnosis, job);
  weigh_held_gpus(diagnosis, job);
  if (job.state != JobState::Pending) weigh_script(diagnosis, evidence.findings);
  std::ranges::copy(evidence.gaps, std::back_inserter(diagnosis.details));
  return diagnosis;
}

Diagnosis diagnose_array(std::span<const JobRecord> tasks,
                         const std::function<Diagnosis(const JobRecord&)>& diagnose_task) {
  if (tasks.size() == 1) return diagnose_task(tasks.front());
  std::vector<const JobRecord*> line;
  for (const JobRecord& task : tasks) line.push_back(&task);
  std::ranges::stable_sort(line, {}, [](const JobRecord* task) { return place_in_line(*task); });
  line.resize(std::min(line.size(), kMostTasksExamined));

  struct Group {
    Diagnosis first;
    Strings tasks;
  };
  std::vector<Group> groups;
  for (const JobRecord* task : line) {
    Diagnosis one = diagnose_task(*task);
    // Two exceptions are alike if their types are.
    const auto key_of = [](const Diagnosis& diagnosis) {
      const bool is_exception = diagnosis.signature == "exception";
      return std::tuple{diagnosis.verdict, std::string_view{diagnosis.signature},
                        is_exception ? cut(text_after(diagnosis.cause, " raised "), ':').before : ""};
    };
    auto group =
        std::ranges::find_if(groups, [&](const Group& other) { return key_of(other.first) == key_of(one); });
    if (group == groups.end()) group = groups.insert(groups.end(), {std::move(one)});
    group->tasks.push_back(task->array ? format_indices(task->array->tasks) : format_job_id(*task));
  }
  std::ranges::stable_sort(groups, std::greater{}, [](const Group& group) {
    return std::pair{group.first.signature == "cancelled" ? 1 : gravity(group.first.verdict),
                     group.tasks.size()};
  });

  Diagnosis diagnosis = groups.front().first;
  diagnosis.details.push_back(count_states(tasks));
  if (groups.front().tasks.size() > 1 && diagnosis.verdict != Verdict::Healthy)
    diagnosis.details.push_back(fmt::format("Tasks {} fare alike.", join(groups.front().tasks, ",")));
  for (const Group& group : std::span{groups}.subspan(1)) {
    if (group.first.verdict == Verdict::Healthy) continue;
    const std::string names = join(group.tasks, ",");
    diagnosis.details.push_back(
        fmt::format("Task{} {}: {}", parse_number(names) ? "" : "s", names, as_sentence(group.first.cause)));
  }
  if (line.size() < tasks.size())
    diagnosis.details.push_back(fmt::format("Only {} were examined; `stoker why {}_TASK` examines another.",
                                            line.size(), tasks.front().named_id()));
  return diagnosis;
}

}  // namespace stoker::explain
