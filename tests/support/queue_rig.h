#pragma once

#include "engine/queue.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"
#include "support/requests.h"

namespace stoker {

// A queue with a hand-ticked clock, a ledger in memory, and keepers that do what the test says.
class QueueRig {
 public:
  explicit QueueRig(Cluster cluster = lab_cluster())
      : queue(std::move(cluster), 1, [this](JobId id) {
          std::vector<JobRecord> found;
          for (const auto& [key, record] : ledger) {
            if (is_finished(record.state) && JobSelector{id}.matches(record)) found.push_back(record);
          }
          return found;
        }) {}

  Result<Submitted> try_submit(std::string_view flags, NewJob job = {}) {
    job.request = request_of(flags);
    job.belongings[kScript] = std::make_shared<Blob>();
    auto submitted = queue.submit(std::move(job), now);
    settle();
    return submitted;
  }
  JobId submit(std::string_view flags) { return must(try_submit(flags)).id; }

  void end(JobId id, int exit_code = 0) {
    queue.run_ended(id, {.ended = now, .exit = {exit_code}}, now);
    settle();
  }
  Result<> control(JobAction action, std::string_view job) {
    auto done = queue.control(must(parse_job_selector(job)), {action}, 0, now);
    settle();
    return done;
  }
  Result<> update(std::string_view job, const Strings& settings) {
    auto done = queue.update({must(parse_job_selector(job)), settings}, now);
    settle();
    return done;
  }
  void pass(Millis time) {
    now += time;
    settle();
  }

  JobRecord record(JobId id) {
    for (JobRecord& job : queue.list({{id}}, now)) {
      if (job.id == id) return job;
    }
    return ledger.at(id);
  }
  // "PENDING Resources".
  std::string why(JobId id) {
    return fmt::format("{} {}", state_name(record(id).state), reason_name(record(id)));
  }
  // The unfinished records, as "12_[3-5] PD".
  Strings rows() {
    Strings found;
    for (const JobRecord& job : queue.list({.with_finished = false}, now))
      found.push_back(fmt::format("{} {}", format_job_id(job), state_code(job.state)));
    return found;
  }

  Time now = kMorning;
  std::map<JobId, JobRecord> ledger;
  std::vector<JobId> launched;
  std::vector<Mail> mails;
  std::vector<JobRecord> earlier_runs;
  Queue queue;

 private:
  void settle() {
    do {
      queue.advance(now);
    } while (queue.is_behind());
    const Effects effects = queue.take_effects();
    for (const JobId id : effects.changed) ledger[id] = queue.jobs().find(id)->record;
    launched.insert(launched.end(), effects.launches.begin(), effects.launches.end());
    mails.insert(mails.end(), effects.mails.begin(), effects.mails.end());
    earlier_runs.insert(earlier_runs.end(), effects.earlier_runs.begin(), effects.earlier_runs.end());
    queue.rest();
  }
};

}  // namespace stoker
