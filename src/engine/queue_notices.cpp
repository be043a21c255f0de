// Who hears that a job has changed: the jobs that depend on it, and the user, by mail.
#include "engine/queue.h"

namespace stoker {

namespace {

void sum_up(const std::vector<JobRecord>& tasks, Mail& mail) {
  mail.lowest_exit_code = mail.job.exit.code;
  for (const JobRecord& task : tasks) {
    mail.lowest_exit_code = std::min(mail.lowest_exit_code, task.exit.code);
    mail.highest_exit_code = std::max(mail.highest_exit_code, task.exit.code);
    mail.is_mixed = mail.is_mixed || task.state != mail.job.state;
    if (task.state != JobState::Completed && task.state != JobState::Cancelled) mail.event = kMailFail;
  }
}

}  // namespace

void Queue::note_dependencies(const Job& job) {
  for (const Dependency& term : job.record.request.dependencies.terms) {
    const bool corresponds =
        term.kind == Dependency::Kind::AfterCorresponding && !term.task && table_.family(term.job) != nullptr;
    dependents_[{term.job, (corresponds ? job.record.array_task() : term.task).value_or(kWholeJob)}].insert(
        job.record.id);
  }
}

bool Queue::has_use_for(JobId id) const {
  if (table_.find(id) != nullptr || table_.family(id) != nullptr) return true;
  const auto waits = [&](JobId dependent) { return phase(dependent) != Phase::Finished; };
  return std::any_of(dependents_.lower_bound({id, kWholeJob}), dependents_.upper_bound({id, kNoLimit}),
                     [&](const auto& entry) { return std::ranges::any_of(entry.second, waits); });
}

void Queue::wake_others(const JobRecord& changed) {
  const JobId array_id = changed.named_id();
  if (changed.array && changed.array->throttle > 0) {
    const std::set<JobId>& waiting = table_.family(array_id)->waiting;
    to_review_.insert(waiting.begin(), waiting.end());
  }
  std::set<Awaited> subjects{{0, kWholeJob}, {changed.id, kWholeJob}, {array_id, kWholeJob}};
  const Awaited first{array_id, changed.array ? changed.array->tasks.front() : 0};
  const Awaited last{array_id, changed.array ? changed.array->tasks.back() : kNoLimit};
  for (auto entry = dependents_.lower_bound(first); entry != dependents_.upper_bound(last); ++entry)
    subjects.insert(entry->first);

  for (const Awaited& subject : subjects) {
    const auto found = dependents_.find(subject);
    if (found == dependents_.end()) continue;
    std::erase_if(found->second, [&](JobId id) {
      return table_.find(id) == nullptr || table_.find(id)->record.state != JobState::Pending;
    });
    const bool are_singletons = subject.first == 0;
    // A copy, since splitting adds dependents.
    for (const JobId id : std::set<JobId>{found->second}) {
      Job& dependent = *table_.find(id);
      if (are_singletons && dependent.record.request.name != changed.request.name) continue;
      to_review_.insert(id);
      if (is_finished(changed.state)) split_counterparts(dependent, changed);
    }
    if (found->second.empty() || (!are_singletons && phase(subject.first) == Phase::Finished))
      dependents_.erase(found);
  }
}

// Under aftercorr, the tasks whose counterparts have ended have a fate of their own, and so need a record of
// their own.
void Queue::split_counterparts(Job& dependent, const JobRecord& finished) {
  const auto names_it = [&](const Dependency& term) {
    return term.kind == Dependency::Kind::AfterCorresponding && term.job == finished.array->array_id;
  };
  if (!finished.array || !dependent.record.array ||
      std::ranges::none_of(dependent.record.request.dependencies.terms, names_it))
    return;
  IndexSet shared = common_indices(dependent.record.array->tasks, finished.array->tasks);
  if (!shared.empty()) carve(dependent, std::move(shared));
}

void Queue::split_ended_counterparts(Job& dependent) {
  for (const Dependency& term : dependent.record.request.dependencies.terms) {
    if (term.kind != Dependency::Kind::AfterCorresponding) continue;
    for (const JobRecord& target : records_of(term.job, table_, history_)) {
      if (is_finished(target.state)) split_counterparts(dependent, target);
    }
  }
}

void Queue::mail(const JobRecord& job, MailEvent event) {
  const auto is_wanted = [&](MailEvent one) { return (job.request.mail_events & one) != 0; };
  if (job.request.mail_events == 0) return;
  const bool for_whole_array = job.array && !is_wanted(kMailEachArrayTask);
  Mail mail{job, event, for_whole_array};
  if (for_whole_array) {
    const JobTable::Family& family = *table_.family(job.named_id());
    if (event == kMailBegin ? family.has_started : is_finished(job.state) && !family.is_finished()) return;
    if (event == kMailEnd || event == kMailFail) sum_up(records_of(job.named_id(), table_, history_), mail);
  }
  // A failure is an end, too.
  if (mail.event == kMailFail && !is_wanted(kMailFail)) mail.event = kMailEnd;
  if (is_wanted(mail.event)) effects_.mails.push_back(std::move(mail));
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
