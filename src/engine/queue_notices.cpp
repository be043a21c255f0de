// Who hears that a job has changed: the jobs that depend on it, and the user, by mail.
#include "engine/queue.h"

namespace stoker {

void Queue::note_dependencies(const Job& job) {
  for (const Dependency& term : job.record.request.dependencies.terms)
    dependents_[term.job].insert(job.record.id);
}

void Queue::wake_others(const JobRecord& changed) {
  const JobId array_id = changed.named_id();
  if (changed.array && changed.array->throttle > 0) {
    const std::set<JobId>& waiting = table_.family(array_id)->waiting;
    to_review_.insert(waiting.begin(), waiting.end());
  }
  for (const JobId named : std::set<JobId>{0, changed.id, array_id}) {
    const auto found = dependents_.find(named);
    if (found == dependents_.end()) continue;
    std::erase_if(found->second, [&](JobId id) {
      return table_.find(id) == nullptr || table_.find(id)->record.state != JobState::Pending;
    });
    // A copy, since splitting adds dependents.
    for (const JobId id : std::set<JobId>{found->second}) {
      Job& dependent = *table_.find(id);
      if (named == 0 && dependent.record.request.name != changed.request.name) continue;
      to_review_.insert(id);
      if (is_finished(changed.state)) split_counterparts(dependent, changed);
    }
    if (found->second.empty() || (named != 0 && phase(named) == Phase::Finished)) dependents_.erase(found);
  }
}

// Under aftercorr each task has a fate of its own, so it needs a record of its own.
void Queue::split_counterparts(Job& dependent, const JobRecord& finished) {
  const auto names_it = [&](const Dependency& term) {
    return term.kind == Dependency::Kind::AfterCorresponding && term.job == finished.array->array_id;
  };
  if (!finished.array || !dependent.record.array ||
      std::ranges::none_of(dependent.record.request.dependencies.terms, names_it))
    return;
  for (const int task : finished.array->tasks.expand()) {
    if (dependent.record.array->tasks.contains(task)) carve(dependent, IndexSet::of({task}));
  }
}

void Queue::mail(const JobRecord& job, MailEvent event) {
  const std::uint16_t wanted = job.request.mail_events;
  // An end is told once, as the most particular thing that was asked for.
  if (event == kMailTimeLimit && (wanted & event) == 0) event = kMailFail;
  if (event == kMailFail && (wanted & event) == 0) event = kMailEnd;
  const bool for_whole_array = job.array && (wanted & kMailEachArrayTask) == 0;
  if (for_whole_array && wanted != 0) {
    const JobTable::Family& family = *table_.family(job.array->array_id);
    if (event == kMailBegin ? family.has_started : is_finished(job.state) && !family.is_finished()) return;
    if (is_finished(job.state)) {
      const std::vector<JobRecord> tasks = records_of(job.array->array_id, table_, history_);
      const auto failed = std::ranges::find_if(
          tasks, [](const JobRecord& task) { return task.state != JobState::Completed; });
      event = failed != tasks.end() && (wanted & kMailFail) != 0 ? kMailFail : kMailEnd;
      if ((wanted & event) != 0)
        effects_.mails.push_back({failed != tasks.end() ? *failed : job, event, true});
      return;
    }
  }
  if ((wanted & event) != 0) effects_.mails.push_back({job, event, for_whole_array});
}

// Mails the shares of the time limit that were passed after `since`, and sets alarms for the rest.
void Queue::mail_time_used(const JobRecord& job, Time since, Time now) {
  if (job.request.time_limit == kUnlimitedTime) return;
  for (const auto& [event, percent] :
       {std::pair{kMailTimeLimit50, 50}, {kMailTimeLimit80, 80}, {kMailTimeLimit90, 90}}) {
    if ((job.request.mail_events & event) == 0) continue;
    const Time due = *job.started + job.suspended_for + Millis{*job.request.time_limit} * percent / 100;
    if (due > now) {
      alarms_.emplace(due, job.id);
    } else if (due > since) {
      effects_.mails.push_back({job, event});
    }
  }
}

}  // namespace stoker
