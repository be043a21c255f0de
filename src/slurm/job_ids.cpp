#include "slurm/job_ids.h"

#include <array>

#include "slurm/hostlist.h"

namespace stoker {
namespace {

// In the order of Dependency::Kind.
constexpr auto kDependencyNames =
    std::to_array<std::string_view>({"after", "afterany", "afterok", "afternotok", "aftercorr", "singleton"});

// A range of an array's tasks makes a term for each.
Result<> add_dependency_target(Dependency::Kind kind, std::string_view text, std::vector<Dependency>& terms) {
  constexpr std::size_t kMostTerms = 10'000;
  const auto [id, delay] = cut(trim(text), '+');
  const auto job = parse_job_selector(id);
  const auto minutes = parse_number<std::uint16_t>(delay.value_or("0"));
  if (!job || !minutes || job->step) return fail("\"{}\" is not a job id", text);
  if (!job->tasks) {
    terms.push_back({kind, job->id, std::nullopt, Minutes{*minutes}});
    return {};
  }
  if (job->tasks->size() > 1 && terms.size() + job->tasks->size() > kMostTerms)
    return fail("ranges may name at most {} tasks; name the whole array by its id", kMostTerms);
  for (const int task : job->tasks->expand()) terms.push_back({kind, job->id, task, Minutes{*minutes}});
  return {};
}

std::string format_term(const Dependency& term, std::string_view every_task) {
  std::string clause{kDependencyNames.at(static_cast<std::size_t>(term.kind))};
  if (term.job != 0) clause += fmt::format(":{}", term.job);
  clause += term.task ? fmt::format("_{}", *term.task) : std::string{every_task};
  return term.delay > 0min ? fmt::format("{}+{}", clause, term.delay.count()) : clause;
}

}  // namespace

Result<IndexSet> parse_indices(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<int> indices;
  for (const std::string_view piece : split(text, ',')) {
    const auto [range, stride_text] = cut(piece, ':');
    const auto [from, to] = cut(range, '-');
    const auto first = parse_number(from);
    const auto last = parse_number(to.value_or(from));
    const auto stride = parse_number(stride_text.value_or("1"));
    if (!first || !last || !stride || *first > *last || *stride < 1) {
      return fail("\"{}\" is not an index, FIRST-LAST or FIRST-LAST:STEP", piece);
    }
    if (indices.size() + static_cast<std::size_t>((*last - *first) / *stride) >= kMaxArrayTasks) {
      return fail("an array may have at most {} tasks", kMaxArrayTasks);
    }
    for (long index = *first; index <= *last; index += *stride) indices.push_back(static_cast<int>(index));
  }
  return IndexSet::of(std::move(indices));
}

std::string format_indices(const IndexSet& indices) {
  // Slurm spells out a short series.
  if (indices.runs.size() == 1 && indices.size() > 5 && indices.back() - indices.front() > 10) {
    const IndexSet::Run& run = indices.runs.front();
    return fmt::format("{}-{}{}", run.first, run.last, run.stride > 1 ? fmt::format(":{}", run.stride) : "");
  }
  return fold_numbers(indices.expand());
}

Result<ArrayRequest> parse_array(std::string_view text) {
  const auto [indices, limit] = cut(text, '%');
  const auto throttle = parse_number(limit.value_or("0"));
  if (!throttle || *throttle < 0) return fail("\"{}\" is not a number of tasks to run at once", *limit);
  IndexSet set = TRY(parse_indices(indices));
  return ArrayRequest{std::move(set), *throttle};
}

std::string format_tasks(const ArrayMembership& array) {
  const bool throttled = array.throttle > 0 && array.tasks.size() > 1;
  return format_indices(array.tasks) + (throttled ? fmt::format("%{}", array.throttle) : "");
}

Result<JobSelector> parse_job_selector(std::string_view text) {
  const auto invalid = [&] { return fail("Invalid job id {}", text); };
  const auto [job, step] = cut(text, '.');
  const auto [id_text, tasks] = cut(job, '_');
  const auto id = parse_number<JobId>(id_text);
  if (!id || *id == 0) return invalid();
  JobSelector selector{*id};
  if (tasks && *tasks != "*") {
    const bool bracketed = tasks->starts_with('[') && tasks->ends_with(']');
    auto array = parse_array(bracketed ? tasks->substr(1, tasks->size() - 2) : *tasks);
    if (!array) return invalid().advise("After the _, {}.", array.error().message);
    selector.tasks = std::move(array->indices);
  }
  if (step) {
    selector.step = *step == "batch" ? kBatchStep : parse_number(*step);
    if (!selector.step || step->starts_with('-')) return invalid();
  }
  return selector;
}

Result<std::vector<JobSelector>> parse_job_selectors(std::string_view text) {
  std::string spaced{text};
  bool in_brackets = false;
  for (char& c : spaced) {
    if (c == '[' || c == ']') in_brackets = c == '[';
    if (c == ',' && !in_brackets) c = ' ';
  }
  std::vector<JobSelector> selectors;
  for (const std::string& word : words(spaced)) selectors.push_back(TRY(parse_job_selector(word)));
  return selectors;
}

std::string format_job_id(const JobRecord& job) {
  if (!job.array) return std::to_string(job.id);
  // An array of one keeps its brackets until it starts.
  if (const auto task = job.array_task(); task && (job.array->count != 1 || job.started))
    return fmt::format("{}_{}", job.array->array_id, *task);
  return fmt::format("{}_[{}]", job.array->array_id, format_tasks(*job.array));
}

std::string format_step_id(int step) { return step == kBatchStep ? "batch" : std::to_string(step); }

Result<Dependencies> parse_dependencies(std::string_view text) {
  Dependencies dependencies{.any_of = contains(text, '?')};
  if (dependencies.any_of && contains(text, ',')) return fail("\",\" and \"?\" cannot be mixed");
  if (text == "0") return dependencies;
  for (const std::string& clause : words(text, ",?")) {
    const auto [name, targets] = cut(clause, ':');
    if (!targets && equal_ignoring_case(name, "singleton")) {
      dependencies.terms.push_back({Dependency::Kind::Singleton});
      continue;
    }
    // Without burst buffers, afterburstbuffer is afterany. So is a bare id.
    const std::string kind_name = !targets || lower(name) == "afterburstbuffer" ? "afterany" : lower(name);
    const auto kind = static_cast<Dependency::Kind>(std::ranges::find(kDependencyNames, kind_name) -
                                                    kDependencyNames.begin());
    if (kind >= Dependency::Kind::Singleton)
      return fail("\"{}\" is not one of {}", name, join(kDependencyNames, ", "));
    for (const std::string_view target : split(targets.value_or(name), ':')) {
      TRY(add_dependency_target(kind, target, dependencies.terms));
    }
  }
  return dependencies;
}

std::string format_dependencies(const Dependencies& dependencies) {
  Strings clauses;
  for (const Dependency& term : dependencies.terms) {
    if (term.status == Dependency::Status::Fulfilled && dependencies.any_of) return {};
    if (term.status == Dependency::Status::Fulfilled) continue;
    clauses.push_back(format_term(term, term.is_on_whole_array ? "_*" : "") +
                      (term.status == Dependency::Status::Failed ? "(failed)" : "(unfulfilled)"));
  }
  return join(clauses, dependencies.any_of ? "?" : ",");
}

std::string format_dependency_option(const Dependencies& dependencies) {
  Strings clauses;
  for (const Dependency& term : dependencies.terms) clauses.push_back(format_term(term, ""));
  return join(clauses, dependencies.any_of ? "?" : ",");
}

}  // namespace stoker
