// Why a job waits: the scheduler's reason, in plain words.
#include "base/identity.h"
#include "explain/evidence.h"
#include "model/withheld_gpu.h"
#include "sched/cap.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"

namespace stoker::explain {
namespace {

struct WaitReason {
  // Alternatives between |, each found anywhere in Slurm's word, in any case. The first that fits counts.
  std::string_view words;
  Verdict verdict = Verdict::Waiting;
  std::string_view cause;
  // {job} and {partition} are the job's.
  std::string_view fix;
};

constexpr std::string_view kAskForLess =
    "A shorter --time lets it into gaps between other jobs, and a smaller request fits more of them.";
constexpr std::string_view kSeeLimits =
    "`sacctmgr show qos` and `sacctmgr show assoc user=$USER` list the limits. Ask for what is within them, "
    "or use "
    "another --qos or --account.";

// clang-format off
constexpr auto kWaitReasons = std::to_array<WaitReason>({
  {"DependencyNeverSatisfied", Verdict::Stuck, "a job that it depends on did not end as it must",
   "Cancel it, or let it go with `scontrol update JobId={job} Dependency=`."},
  {"Dependency", Verdict::Waiting, "it depends on other jobs",
   "`scontrol update JobId={job} Dependency=` lets it go without them."},
  {"JobHeldAdmin|JobHoldMaxRequeue", Verdict::Stuck, "an administrator, or Slurm itself, has held it",
   "Ask the administrators to release it; `scontrol show job {job}` may have their comment."},
  {"launch failed|env retrieval failed", Verdict::Stuck,
   "a node failed to launch it, so it was requeued and held",
   "`scontrol release {job}` tries again. If it recurs, tell the administrators."},
  {"ReservationDeleted|was deleted", Verdict::Stuck, "its reservation ended before it could start, so it is held",
   "`scontrol release {job}` lets it run outside the reservation."},
  {"held|_HOLD|SPECIAL_EXIT", Verdict::Stuck, "it is held", "`scontrol release {job}` lets it go."},
  {"BeginTime", Verdict::Waiting, "its begin time has not come; a requeued job is given one too",
   "`scontrol update JobId={job} StartTime=now` lets it go."},
  {"JobArrayTaskLimit", Verdict::Waiting, "its array runs as many tasks as it may at once",
   "`scontrol update JobId={job} ArrayTaskThrottle=N` changes that."},
  {"PartitionTimeLimit", Verdict::Stuck, "its time limit is above the partition's",
   "`sinfo -p {partition} -o %l` shows that limit, and `scontrol update JobId={job} TimeLimit=TIME` lowers "
   "the job's."},
  {"PartitionNodeLimit", Verdict::Stuck,
   "its number of nodes is outside the partition's limits, or too many of them are down",
   "`scontrol show partition {partition}` shows MinNodes and MaxNodes. Change --nodes or --partition."},
  {"PartitionDown|PartitionInactive", Verdict::Stuck, "its partition is closed",
   "Wait for the administrators to open it, or move with `scontrol update JobId={job} Partition=NAME`."},
  {"PartitionConfig|BadConstraints|MaxMemPerLimit", Verdict::Stuck,
   "it asks for what its partition does not have",
   "`stoker check SCRIPT` says what would fit. Cancel it, and submit that."},
  {"InvalidAccount|InvalidQOS|AccountNotAllowed|QOSNotAllowed|not permitted", Verdict::Stuck,
   "its account or QOS is not valid there", kSeeLimits},
  {"Reserved for maintenance", Verdict::Waiting, "it would not end before maintenance begins",
   "`scontrol show reservation` says when that is. A --time that ends before it lets the job start."},
  {"May be reserved for other job", Verdict::Waiting, "what it needs is reserved for others, now or before it would end",
   "`scontrol show reservation` says when, and for whom. If that is you, give --reservation. A --time that ends "
   "before it begins lets the job start."},
  {"Nodes required for job are DOWN", Verdict::Waiting,
   "its nodes are down, drained or kept for jobs in partitions of higher priority", kAskForLess},
  {"ReqNodeNotAvail|NodeDown", Verdict::Waiting, "nodes that it needs are down, drained or reserved",
   "`sinfo -R` and `scontrol show reservation` say why. Drop --nodelist, or ask for fewer nodes."},
  {"Reservation", Verdict::Waiting, "its reservation has not begun, is full, or does not admit it",
   "`scontrol show reservation` says when it begins."},
  // Limits of accounting have some 150 names, which are made of these parts.
  {"RunMinutes", Verdict::Waiting,
   "the running jobs of your account or QOS have booked all the time that they may",
   "It starts as they run down. A shorter --time books less."},
  {"PerJob|PerNode|QOSMin", Verdict::Stuck,
   "its request is outside what its account or QOS allows a single job", kSeeLimits},
  {"Minutes|GrpWall|UsageThreshold", Verdict::Stuck, "its account or QOS has too little of its budget left",
   "A shorter --time may fit what is left. Otherwise use another --account, or apply for more."},
  {"Assoc|QOS|PerAccount|PerUser|AccountingPolicy", Verdict::Waiting,
   "with it, you or your account would have more running than a limit allows",
   "It starts when other jobs under that limit end, unless it is above the limit by itself. `sacctmgr show "
   "qos` and `sacctmgr show assoc user=$USER` list the limits."},
  {"Licenses", Verdict::Waiting, "the licences that it needs are in use",
   "`scontrol show licenses` lists them."},
  {"CONFIGURING|Prolog|PowerUp|Cleaning", Verdict::Waiting, "its nodes are being made ready", ""},
  {"Resources", Verdict::Waiting, "it is next in line, and what it needs is in use", kAskForLess},
  {"Priority", Verdict::Waiting, "other jobs are ahead of it", kAskForLess},
  {"None", Verdict::Waiting, "the scheduler has yet to look at it", ""},
});
// clang-format on

constexpr std::size_t kMostHoldersNamed = 3;

const WaitReason* find_wait_reason(std::string_view word) {
  const auto* found = std::ranges::find_if(kWaitReasons, [small = lower(word)](const WaitReason& reason) {
    return std::ranges::any_of(words(lower(reason.words), "|"),
                               [&](const std::string& part) { return holds(small, part); });
  });
  return found == kWaitReasons.end() ? nullptr : found;
}

std::string when(Time time, Time now) {
  return time <= now ? "now" : "by " + format_local(time, time - now < 12h ? "%H:%M" : "%a %d %b, %H:%M");
}

Time latest_end(const JobRecord& job) {
  const Minutes limit = job.request.time_limit.value_or(kUnlimitedTime);
  const Time end =
      limit == kUnlimitedTime || !job.started ? Time::max() : *job.started + job.suspended_for + limit;
  return job.is_preempted() ? std::min(end, job.preemption->grace_ends) : end;
}

void name_holders(Diagnosis& diagnosis, std::vector<JobRecord> holders, Time now) {
  std::ranges::stable_sort(holders, {}, latest_end);
  for (const JobRecord& job : std::span{holders}.first(std::min(holders.size(), kMostHoldersNamed))) {
    const Tres held = totals(job.allocation);
    diagnosis.details.push_back(fmt::format(
        "Job {} of {} holds {}{} on {}, and {}.", format_job_id(job), user_name(job.uid),
        held.gpu_count() > 0 ? counted(held.gpu_count(), "GPU") + " and "
        : held.shards > 0    ? counted(held.shards, "GPU shard") + " and "
                             : "",
        counted(held.cpus, "CPU"), fold_hostlist(node_names(job.allocation)),
        latest_end(job) == Time::max() ? "has no time limit" : "ends " + when(latest_end(job), now)));
  }
  if (holders.size() > kMostHoldersNamed)
    diagnosis.details.push_back(
        fmt::format("{} more run there, and may end later.", holders.size() - kMostHoldersNamed));
}

// They are the cause if nothing else is in sight, and otherwise a part of it.
void name_withheld_gpus(Diagnosis& diagnosis, std::span<const WithheldGpu> gpus, bool are_the_cause) {
  Strings troubles;
  for (const WithheldGpu& gpu : gpus) troubles.push_back(describe_withheld(gpu));
  if (troubles.empty()) return;
  if (!are_the_cause) return diagnosis.details.push_back(join(troubles, ". ") + ".");
  diagnosis.cause = fmt::format("The job waits: {} ({}).", join(troubles, "; "), diagnosis.signature);
  diagnosis.fix =
      std::string{way_back(gpus.front())} + (diagnosis.alternatives.empty() ? "" : " " + diagnosis.fix);
}

}  // namespace

Diagnosis diagnose_waiting(const Evidence& evidence) {
  const JobRecord& job = evidence.job;
  const Prospects& prospects = evidence.prospects;
  const std::string word = reason_name(job);
  const WaitReason unknown{.cause = "stoker does not know Slurm's reason",
                           .fix = "`man squeue` lists the reasons."};
  const WaitReason* known = find_wait_reason(word);
  WaitReason reason = known != nullptr ? *known : unknown;
  // The engine knows whether other jobs take up the limit, or this one is over it by itself.
  if (job.reason == Reason::AccountingPolicy && known != nullptr) {
    const bool is_held_by_others = !prospects.holders.empty() && !reason.words.starts_with("PerJob");
    if (is_held_by_others) reason.verdict = Verdict::Waiting;
    if (!is_held_by_others && reason.verdict == Verdict::Waiting)
      reason = {{}, Verdict::Stuck, "it is over a limit of its account or QOS by itself", kSeeLimits};
    if (holds(job.explanation, kBudgetRefills)) reason.verdict = Verdict::Waiting;
  }

  Diagnosis diagnosis{.verdict = reason.verdict, .signature = word};
  diagnosis.cause =
      fmt::format("{}: {} ({}).",
                  reason.verdict == Verdict::Stuck ? "The job will never start as it is" : "The job waits",
                  reason.cause, word);
  diagnosis.fix = fmt::format(
      fmt::runtime(reason.fix),
      fmt::arg("job", shell_quote(job.array ? std::to_string(job.named_id()) : format_job_id(job))),
      fmt::arg("partition", shell_quote(join(job.request.partitions, ","))));
  // The engine's scheduler has its own words. Those of a dependency or a hold only repeat ours.
  const std::string awaited = format_dependencies(prospects.dependencies);
  if (!awaited.empty()) {
    diagnosis.details.push_back(fmt::format("It waits for {}.", awaited));
  } else if (!job.site && !job.explanation.empty() && !job.request.hold) {
    diagnosis.details.push_back(upper(job.explanation.substr(0, 1)) + job.explanation.substr(1) +
                                (job.explanation.ends_with('.') ? "" : "."));
  }
  const bool lacks_room = word == "Resources" || word == "Priority";
  if (word == "Priority" && !job.factors.empty()) {
    diagnosis.details.push_back(
        fmt::format("Its priority is {}. Its fair-share factor is {:.2f} of 1, and falls as you and your "
                    "account use more than "
                    "others do: `sprio -l` and `sshare -a` compare them.",
                    job.priority, job.factors.front().fair_share));
  }
  if (lacks_room || job.reason == Reason::AccountingPolicy)
    name_holders(diagnosis, prospects.holders, evidence.now);
  if (reason.verdict != Verdict::Stuck) diagnosis.expected_start = job.expected_start;
  if (diagnosis.expected_start) {
    diagnosis.cause += fmt::format(" It should start {}.", when(*job.expected_start, evidence.now));
  } else if (lacks_room) {
    diagnosis.details.emplace_back("The scheduler has no estimate of its start.");
  }

  diagnosis.alternatives = prospects.alternatives;
  Strings offers;
  for (const Alternative& alternative : prospects.alternatives)
    offers.push_back(
        fmt::format("With {} it would start {}.", alternative.option, when(alternative.start, evidence.now)));
  if (!offers.empty()) {
    diagnosis.fix = join(offers, " ");
  } else if (lacks_room && !job.site && !prospects.holders.empty()) {
    diagnosis.fix = "No one change to its time, its size or its partition is known to start it sooner.";
  }
  if (lacks_room)
    name_withheld_gpus(diagnosis, prospects.withheld, word == "Resources" && !diagnosis.expected_start);
  return diagnosis;
}

}  // namespace stoker::explain
