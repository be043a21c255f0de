#include "engine/access.h"

#include "base/identity.h"
#include "slurm/job_ids.h"
#include "wire/channel.h"

namespace stoker {
namespace {

template <class... Kinds>
bool is_one_of(const Message& message) {
  return (message.is<Kinds>() || ...);
}

Failure only_administrators(std::string_view what) {
  return access_denied().advise("Only an administrator may {}.", what);
}

// Slurm has other words for it there.
Result<> check_owner_as_scontrol(const JobRecord& job, uid_t caller) {
  const Result<> own = check_owner(job, caller);
  if (own) return {};
  return fail("Invalid user id").advise("{}. {}", own.error().message, own.error().advice);
}

// --wrap and --export are part of a command line.
void censor_jobs(std::vector<JobRecord>& jobs, uid_t caller) {
  for (JobRecord& job : jobs) {
    if (job.uid == caller) continue;
    job.request.submit_line.clear();
    job.request.arguments.clear();
    for (StepRecord& step : job.steps) step.submit_line.clear();
  }
}

}  // namespace

Failure access_denied() { return fail("Access/permission denied"); }

Result<> check_is_open(const Message& request) {
  if (const auto* order = request.as<Submit>(); order != nullptr && order->submission.request.nice < 0)
    return only_administrators("give a negative --nice");
  // Those that name a job are checked against it.
  if (is_one_of<Submit, ControlJobs, UpdateJob, FetchScript, WatchJob>(request)) return {};
  if (is_one_of<ListQueue, ListHistory, ListFinished, OverviewQuery, AskProspects, DescribeCluster,
                AskEngine>(request))
    return {};
  // The queue lets operators store accounts.
  if (is_one_of<DescribeAccounts, AskBudgets, StoreAccounts>(request)) return {};
  return only_administrators("change the cluster or its engine");
}

Result<> check_owner(const JobRecord& job, uid_t caller) {
  if (job.uid == caller) return {};
  return access_denied().advise("Job {} belongs to {}.", format_job_id(job), user_name(job.uid));
}

Result<> check_action(const JobRecord& job, JobAction action, uid_t caller) {
  const bool is_scancels = action == JobAction::Cancel || action == JobAction::Signal;
  TRY((is_scancels ? check_owner : check_owner_as_scontrol)(job, caller));
  // A suspended job keeps its GPUs, and its clock stands still.
  if (action == JobAction::Suspend || action == JobAction::Resume)
    return only_administrators("suspend or resume a job");
  if (action == JobAction::HoldAsAdmin) return only_administrators("hold a job against its owner");
  if (job.reason == Reason::JobHeldAdmin && (action == JobAction::Release || action == JobAction::Hold))
    return only_administrators("release a job that an administrator holds");
  return {};
}

Result<> check_change(const JobRecord& before, const JobRecord& after, uid_t caller) {
  TRY(check_owner_as_scontrol(before, caller));
  if (after.request.time_limit > before.request.time_limit) return only_administrators("raise a time limit");
  if (after.request.nice < std::min(before.request.nice, 0))
    return only_administrators("raise a job's priority");
  return {};
}

void censor(Message& reply, uid_t caller) {
  reply.visit(Overloaded{[&](JobList& list) { censor_jobs(list.jobs, caller); },
                         [&](Prospects& prospects) { censor_jobs(prospects.holders, caller); },
                         [&](Overview& overview) {
                           censor_jobs(overview.running, caller);
                           censor_jobs(overview.waiting, caller);
                         },
                         [](auto&) {}});
}

}  // namespace stoker
