#include "engine/dependencies.h"

namespace stoker {
namespace {

using Kind = Dependency::Kind;
using Status = Dependency::Status;

Status fulfilled_if(bool condition) { return condition ? Status::Fulfilled : Status::Failed; }

// An array counts as one job, so its tasks do not wait for each other.
bool has_senior_namesake(const JobRecord& job, const JobTable& table) {
  return table.has_namesake(job.request.name, [&](const JobRecord& other) {
    return other.named_id() != job.named_id() && other.uid == job.uid && other.rehearsal == job.rehearsal &&
           (holds_resources(other.state) || other.named_id() < job.named_id());
  });
}

// Empty while it is plain from the table that the term is unfulfilled: a large array is not read at every
// task's end.
std::optional<std::vector<JobRecord>> targets_of(const Dependency& term, std::optional<int> task,
                                                 bool stands_for_several, const JobTable& table,
                                                 const History& history) {
  if (const Job* one = task ? table.find_task(term.job, *task) : nullptr) return std::vector{one->record};
  const JobTable::Family* family = table.family(term.job);
  if ((!task || stands_for_several) && family != nullptr &&
      !(term.kind == Kind::After ? family->waiting.empty() : family->is_finished()))
    return std::nullopt;
  std::vector<JobRecord> records = records_of(term.job, table, history);
  if (task)
    std::erase_if(records, [&](const JobRecord& record) {
      return record.array && !record.array->tasks.contains(*task);
    });
  return records;
}

Status judge(const Dependency& term, const JobRecord& job, const JobTable& table, const History& history,
             Time now, std::optional<Time>& recheck) {
  if (term.kind == Kind::Singleton)
    return has_senior_namesake(job, table) ? Status::Unfulfilled : Status::Fulfilled;
  // Tasks are split off as their counterparts end, so those that share a record share the first one's fate.
  const bool corresponds = term.kind == Kind::AfterCorresponding && !term.task && job.array;
  const auto targets = targets_of(term, corresponds ? job.array->tasks.front() : term.task,
                                  corresponds && !job.array_task(), table, history);
  if (!targets) return Status::Unfulfilled;

  if (term.kind == Kind::After) {
    Time last_start;
    for (const JobRecord& target : *targets) {
      if (target.state == JobState::Pending) return Status::Unfulfilled;
      last_start = std::max(last_start, target.started ? *target.started : *target.ended);
    }
    const Time due = last_start + term.delay;
    if (due <= now || term.delay.count() == 0) return Status::Fulfilled;
    recheck = std::min(due, recheck.value_or(due));
    return Status::Unfulfilled;
  }
  if (!std::ranges::all_of(*targets, is_finished, &JobRecord::state)) return Status::Unfulfilled;
  const bool all_succeeded = std::ranges::all_of(
      *targets, [](const JobRecord& target) { return target.state == JobState::Completed; });
  if (term.kind == Kind::AfterAny) return Status::Fulfilled;
  return fulfilled_if(all_succeeded != (term.kind == Kind::AfterNotOk));
}

bool waits_for(JobId first, JobId wanted, const JobTable& table) {
  std::set<JobId> seen{first};
  for (std::vector<JobId> pending{first}; !pending.empty() && !seen.contains(wanted);) {
    const Job* job = table.find(pending.back());
    pending.pop_back();
    if (job == nullptr || job->record.state != JobState::Pending) continue;
    for (const Dependency& term : job->record.request.dependencies.terms) {
      if (term.status == Status::Unfulfilled && seen.insert(term.job).second) pending.push_back(term.job);
    }
  }
  return seen.contains(wanted);
}

}  // namespace

Result<> resolve_dependencies(Dependencies& dependencies, JobId dependent, const JobTable& table,
                              const History& history) {
  for (Dependency& term : dependencies.terms) {
    if (term.kind == Kind::Singleton) continue;
    const bool is_array = table.family(term.job) != nullptr;
    if (!is_array && table.find(term.job) == nullptr && history(term.job).empty())
      return fail("Job dependency problem").advise("There is no job {}.", term.job);
    // Nothing can wait for a job that is only being submitted.
    const bool is_on_sibling = term.task && term.job == dependent;
    if (table.find(dependent) != nullptr && !is_on_sibling && waits_for(term.job, dependent, table))
      return fail("Circular job dependency").advise("Job {} waits for this one.", term.job);
    term.is_on_whole_array = is_array && !term.task;
  }
  return {};
}

std::vector<JobRecord> records_of(JobId id, const JobTable& table, const History& history) {
  if (const Job* job = table.find(id); job != nullptr && table.family(id) == nullptr) return {job->record};
  std::vector<JobRecord> records = history(id);
  std::erase_if(records, [&](const JobRecord& record) { return table.find(record.id) != nullptr; });
  for (const JobId member : table.named_by(id)) records.push_back(table.find(member)->record);
  return records;
}

DependencyVerdict review_dependencies(JobRecord& job, const JobTable& table, const History& history,
                                      Time now) {
  DependencyVerdict verdict;
  std::vector<Dependency>& terms = job.request.dependencies.terms;
  if (terms.empty()) return verdict;
  for (Dependency& term : terms) {
    const Status before = term.status;
    // A singleton is never settled: a namesake may start while this job still waits for something else.
    if (term.status == Status::Unfulfilled || term.kind == Kind::Singleton)
      term.status = judge(term, job, table, history, now, verdict.recheck);
    verdict.has_settled_a_term |= term.status != before && term.kind != Kind::Singleton;
  }
  const auto any = [&](Status status) {
    return std::ranges::find(terms, status, &Dependency::status) != terms.end();
  };
  const Status decisive = job.request.dependencies.any_of ? Status::Fulfilled : Status::Failed;
  const Status otherwise = job.request.dependencies.any_of ? Status::Failed : Status::Fulfilled;
  verdict.status = any(decisive) ? decisive : any(Status::Unfulfilled) ? Status::Unfulfilled : otherwise;
  return verdict;
}

}  // namespace stoker
