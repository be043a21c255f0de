// What a waiting job waits for, and what the scheduler would do with a smaller request in its place.
#include "engine/queue.h"
#include "sched/routing.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

using Admitter = std::function<Result<Admission>(const JobRequest&)>;

// Puts other requests in a job's place in the queue, and its own back at the end.
class Tryouts {
 public:
  Tryouts(Stage& stage, const JobRecord& job, const Admitter& admitter, Time now)
      : stage_(stage), job_(job), admitter_(admitter), now_(now) {
    if (job.has_default_time_limit) own_.time_limit.reset();
    own_start_ = start_of(own_);
  }
  Tryouts(const Tryouts&) = delete;
  Tryouts& operator=(const Tryouts&) = delete;
  ~Tryouts() { enqueue(own_); }

  template <class Change>
  void try_change(std::string option, Change change) {
    JobRequest request = own_;
    change(request);
    if (const Time start = start_of(request); start < own_start_) found.push_back({std::move(option), start});
  }

  // Finds the most that it can ask for and still gain all that there is to gain. `set` returns the option.
  template <class Set>
  void try_less(std::optional<std::int64_t> asked, Set set) {
    if (asked.value_or(0) <= 1) return;
    JobRequest request = own_;
    const auto start_with = [&](std::int64_t amount) {
      set(request, amount);
      return start_of(request);
    };
    const Time soonest = start_with(1);
    if (soonest >= own_start_) return;
    std::int64_t enough = 1;
    for (std::int64_t too_much = *asked; too_much - enough > 1;) {
      const std::int64_t middle = (enough + too_much) / 2;
      (start_with(middle) <= soonest ? enough : too_much) = middle;
    }
    found.push_back({set(request, enough), soonest});
  }

  std::vector<Alternative> found;

 private:
  void enqueue(const JobRequest& request) {
    const auto admission = admitter_(request);
    stage_.scheduler().enqueue(job_.id, job_.priority, admission ? admission->wants : std::vector<Want>{},
                               array_place_of(job_));
  }

  Time start_of(const JobRequest& request) {
    enqueue(request);
    return stage_.scheduler().explain(job_.id, now_).value_or(Wait{}).start.value_or(Time::max());
  }

  Stage& stage_;
  const JobRecord& job_;
  const Admitter& admitter_;
  Time now_;
  JobRequest own_ = job_.request;
  Time own_start_;
};

std::vector<Alternative> alternatives_for(const JobRecord& job, std::span<const gid_t> groups, Stage& stage,
                                          const Admitter& admitter, Time now) {
  Tryouts tryouts{stage, job, admitter, now};
  const Resources& asked = job.request.resources;
  tryouts.try_less(job.request.time_limit.value_or(kUnlimitedTime).count(),
                   [](JobRequest& request, std::int64_t minutes) {
                     request.time_limit = Minutes{minutes};
                     return "--time=" + format_limit(Minutes{minutes});
                   });
  tryouts.try_less(asked.min_nodes, [](JobRequest& request, std::int64_t count) {
    request.resources.min_nodes = request.resources.max_nodes = count;
    return fmt::format("--nodes={}", count);
  });
  for (const auto& option : {std::pair{"ntasks", &Resources::tasks},
                             {"ntasks-per-node", &Resources::tasks_per_node},
                             {"cpus-per-task", &Resources::cpus_per_task},
                             {"cpus-per-gpu", &Resources::cpus_per_gpu}}) {
    tryouts.try_less(asked.*option.second, [&](JobRequest& request, std::int64_t count) {
      request.resources.*option.second = count;
      return fmt::format("--{}={}", option.first, count);
    });
  }
  for (const auto& option :
       {std::pair{"gpus=", &Resources::gpus},
        {asked.gpus_from_gres ? "gres=gpu:" : "gpus-per-node=", &Resources::gpus_per_node},
        {"gpus-per-task=", &Resources::gpus_per_task}}) {
    const GpuCount gpus = (asked.*option.second).value_or(GpuCount{});
    tryouts.try_less(gpus.count, [&](JobRequest& request, std::int64_t count) {
      request.resources.*option.second = GpuCount{gpus.type, static_cast<int>(count)};
      return fmt::format("--{}{}{}{}", option.first, gpus.type, gpus.type.empty() ? "" : ":", count);
    });
  }
  for (const auto& option : {std::pair{"mem", &Resources::memory_per_node},
                             {"mem-per-cpu", &Resources::memory_per_cpu},
                             {"mem-per-gpu", &Resources::memory_per_gpu}}) {
    tryouts.try_less(asked.*option.second, [&](JobRequest& request, MiB size) {
      request.resources.*option.second = size;
      return fmt::format("--{}={}{}", option.first, size < 1024 ? size : size / 1024,
                         size < 1024 ? 'M' : 'G');
    });
  }
  if (asked.exclusive)
    tryouts.try_change("no --exclusive", [](JobRequest& request) { request.resources.exclusive = false; });
  for (const Partition& partition : stage.cluster().partitions) {
    if (partition.hidden || contains(job.request.partitions, partition.name) ||
        !is_open_to(stage.cluster(), partition, job.uid, groups))
      continue;
    tryouts.try_change("--partition=" + partition.name,
                       [&](JobRequest& request) { request.partitions = {partition.name}; });
  }
  std::ranges::stable_sort(tryouts.found, {}, &Alternative::start);
  return std::move(tryouts.found);
}

// A request is no way out where a limit on all the jobs together would hold it.
void drop_barred_wants(Admission& admission, const JobRequest& request, uid_t user, const Cluster& cluster,
                       Accounts& accounts, Time now) {
  std::erase_if(admission.wants, [&](const Want& want) {
    const Payer& payer =
        accounts.payer_of(user, request.account, request.qos, cluster.partitions[want.partition].name);
    accounts.advance(payer, now);
    Appetite appetite{amounts_of(admission.requested, request), want.time_limit};
    appetite.amounts.push_back({std::string{kWallTres}, 1});
    return std::ranges::any_of(payer.caps, [&](const Cap& cap) {
      return cap.kind != Cap::Kind::Submitted && cap.room_for(appetite) == 0;
    });
  });
}

}  // namespace

Prospects Queue::prospects(JobId id, Time now) {
  const Job* job = table_.find(id);
  if (job == nullptr || job->record.state != JobState::Pending) return {};
  JobRecord record = job->record;
  WaitingLines* lines = lines_of(record);
  if (lines != nullptr) {
    lines->settle(now);
    lines->describe(record);
  }
  Prospects prospects{.dependencies = record.request.dependencies};
  // The scheduler has not been told of these.
  const bool is_kept_from_it =
      to_review_.contains(id) ||
      contains(std::array{Reason::Dependency, Reason::DependencyNeverSatisfied, Reason::BeginTime,
                          Reason::JobHeldUser, Reason::JobHeldAdmin, Reason::JobArrayTaskLimit,
                          Reason::ReservationDeleted, Reason::Reservation},
               record.reason);
  if (is_kept_from_it) return prospects;
  if (lines != nullptr && record.reason == Reason::AccountingPolicy && lines->priority(id)) {
    for (const JobId holder : lines->holders_of_limit(id))
      prospects.holders.push_back(table_.find(holder)->record);
    return prospects;
  }

  Stage& stage = stage_of(*job);
  prospects.withheld = stage.scheduler().withheld_from(id);
  const Admitter admitter = [&](const JobRequest& request) {
    auto admission = admit_for(record.uid, stage, request);
    if (admission && lines != nullptr)
      drop_barred_wants(*admission, request, record.uid, stage.cluster(), accounts_, now);
    return admission;
  };
  prospects.alternatives =
      alternatives_for(record, groups_of(record.gid, job->belongings), stage, admitter, now);
  if (lines != nullptr) lines->take_back(id);
  if (record.reason == Reason::AccountingPolicy) return prospects;
  std::set<std::string_view> nodes;
  for (const Partition& partition : stage.cluster().partitions) {
    if (!contains(record.request.partitions, partition.name)) continue;
    for (const int node : partition.nodes) nodes.insert(stage.cluster().nodes[node].name);
  }
  const auto is_wanted = [&](const NodeShare& share) { return nodes.contains(share.node); };
  for (const auto& [other_id, other] : table_.awake()) {
    if (holds_resources(other.record.state) && other.record.rehearsal == record.rehearsal &&
        std::ranges::any_of(other.record.allocation, is_wanted))
      prospects.holders.push_back(other.record);
  }
  return prospects;
}

}  // namespace stoker
