#include "sched/step_scheduler.h"

#include <numeric>

#include "base/arithmetic.h"
#include "model/sizes.h"
#include "slurm/hostlist.h"
#include "slurm/refusals.h"

namespace stoker {
namespace {

// Each task is a process with descriptors of its own, all on this machine.
constexpr int kMaxStepTasks = 65'536;

std::vector<int> first_numbers(std::size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

int shards_in(const NodeShare& node) { return node.gpus.empty() ? 0 : node.gpus.front().shards; }

std::vector<StepShare> everything(const Allocation& allocation) {
  std::vector<StepShare> all;
  for (const NodeShare& node : allocation) {
    all.push_back({static_cast<int>(all.size()),
                   {},
                   first_numbers(node.cpus.size()),
                   first_numbers(node.gpus.size()),
                   node.memory,
                   shards_in(node)});
  }
  return all;
}

// A step's request, set against its job's.
struct StepDemand {
  std::vector<int> candidates;  // the required ones first
  std::size_t required = 0;
  int nodes = 0;
  int tasks = 0;
  int tasks_per_node = kNoLimit;
  int cpus_per_task = 1;
  bool exact = false;
  bool overcommit = false;
  // With none of the three, the step takes all the job's GPUs on its nodes.
  int gpus = 0;
  int gpus_per_node = 0;
  int gpus_per_task = 0;
  bool without_gpus = false;
  int shards = 0;                 // on each node
  std::vector<int> node_of_rank;  // for the arbitrary distribution
};

Result<> choose_candidates(const Allocation& allocation, const StepRequest& step, StepDemand& demand) {
  const Strings names = node_names(allocation);
  for (const std::string& name : step.resources.required_nodes) {
    const auto node = static_cast<int>(std::ranges::find(names, name) - names.begin());
    if (node == std::ssize(names)) {
      return no_such_nodes().advise("The job has {}, not {}.", fold_hostlist(names), name);
    }
    if (!contains(demand.candidates, node)) demand.candidates.push_back(node);
    if (step.distribution.kind == Distribution::Kind::Arbitrary) demand.node_of_rank.push_back(node);
  }
  demand.required = demand.candidates.size();
  for (int node = step.first_node; node < std::ssize(names); ++node) {
    const bool is_required = contains(std::span{demand.candidates}.first(demand.required), node);
    if (!is_required && !contains(step.resources.excluded_nodes, names[node]))
      demand.candidates.push_back(node);
  }
  return {};
}

// A step that names no GPUs inherits the job's request, which leaves out those that came only with
// --exclusive.
void choose_gpus(const Allocation& allocation, const Resources& job, const StepRequest& step,
                 StepDemand& demand) {
  const Resources& asked = step.resources;
  const auto count = [](const std::optional<GpuCount>& gpus) { return gpus ? gpus->count : 0; };
  demand.gpus = count(asked.gpus);
  demand.gpus_per_node = count(asked.gpus_per_node);
  demand.gpus_per_task = count(asked.gpus_per_task);
  demand.without_gpus = step.without_gpus;
  if (demand.gpus > 0 && demand.required == 0 && !asked.min_nodes)
    demand.nodes = std::min(demand.nodes, demand.gpus);
  if (!job.exclusive || demand.without_gpus || demand.gpus + demand.gpus_per_node + demand.gpus_per_task > 0)
    return;
  demand.gpus_per_node = count(job.gpus_per_node);
  if (demand.nodes == std::ssize(allocation)) demand.gpus = count(job.gpus);
  demand.without_gpus = job.shards_per_node() == 0 && !job.gpus && !job.gpus_per_node && !job.gpus_per_task &&
                        !job.gpus_per_socket && !job.tasks_per_gpu;
}

Result<StepDemand> make_demand(const Allocation& allocation, const Resources& job, const StepRequest& step) {
  const Resources& asked = step.resources;
  if (step.first_node >= std::ssize(allocation)) {
    return no_such_nodes().advise("--relative counts from 0, and the job has {}.",
                                  counted(std::ssize(allocation), "node"));
  }
  StepDemand demand;
  TRY(choose_candidates(allocation, step, demand));
  const int available = static_cast<int>(demand.candidates.size());
  const int required = static_cast<int>(demand.required);
  if (asked.min_nodes.value_or(1) > available) {
    return fail("Only allocated {} nodes asked for {}", available, asked.min_nodes.value_or(1))
        .advise("Give srun --nodes={} or fewer.", available);
  }
  demand.nodes = std::min({asked.max_nodes.value_or(required > 0 ? required : available), available,
                           asked.tasks.value_or(kNoLimit)});
  demand.nodes = std::max(demand.nodes, required);
  demand.tasks = asked.tasks.value_or(clamp_to_int(times(demand.nodes, asked.tasks_per_node.value_or(1))));
  if (!asked.tasks && !asked.tasks_per_node && asked.cpus_per_task) {
    // As many as the CPUs hold.
    demand.tasks = 0;
    for (const int node : std::span{demand.candidates}.first(demand.nodes)) {
      demand.tasks += std::max(1, static_cast<int>(allocation[node].cpus.size()) / *asked.cpus_per_task);
    }
  }
  if (!demand.node_of_rank.empty()) {
    demand.nodes = required;
    demand.tasks = static_cast<int>(demand.node_of_rank.size());
  }
  if (demand.tasks < demand.nodes)
    return fail("Node count specification invalid")
        .advise("--nodelist names more nodes than there are tasks.");
  if (demand.tasks > kMaxStepTasks)
    return fail("Task count specification invalid")
        .advise("A step may have at most {} tasks.", kMaxStepTasks);
  // Like Slurm, let the number of tasks win over an --ntasks-per-node that cannot hold them.
  if (asked.tasks_per_node && times(*asked.tasks_per_node, demand.nodes) >= demand.tasks)
    demand.tasks_per_node = *asked.tasks_per_node;
  demand.cpus_per_task = asked.cpus_per_task.value_or(1);
  demand.exact = step.exact || asked.cpus_per_task;
  demand.overcommit = asked.overcommit;

  if (const std::string type = asked.gpu_type(); !type.empty()) {
    const auto is_of_type = [&](const HeldGpu& held) { return equal_ignoring_case(held.gpu.type, type); };
    const auto has_one = [&](const NodeShare& node) { return std::ranges::any_of(node.gpus, is_of_type); };
    if (std::ranges::none_of(allocation, has_one))
      return bad_gres().advise("The job has no GPU of type {}.", type);
  }
  choose_gpus(allocation, job, step, demand);
  const int shards = shards_in(allocation.front());
  if (shards > 0 && !demand.without_gpus)
    demand.shards = asked.shards_per_node() > 0 ? asked.shards_per_node() : shards;
  if (demand.shards > shards ||
      (shards > 0 && demand.gpus + demand.gpus_per_node + demand.gpus_per_task > 0) ||
      (asked.shards_per_node() > 0 && allocation.front().gpus.empty())) {
    return bad_gres().advise("The job has {} on a node, and no whole GPU.", counted(shards, "shard"));
  }
  return demand;
}

// One attempt to lay a step out on what is free. The errors are those of a job that is too small.
class Layouter {
 public:
  Layouter(const Allocation& allocation, const StepRequest& step, const StepDemand& demand,
           const std::vector<StepShare>& free)
      : allocation_(allocation), step_(step), demand_(demand), free_(free) {}

  Result<StepLayout> lay_out() {
    TRY(choose_nodes());
    deal_ranks(TRY(count_tasks()));
    TRY(take_gpus());
    for (StepShare& share : layout_) TRY(take_cpus_and_memory(share));
    return std::move(layout_);
  }

 private:
  bool takes_all_gpus() const {
    return !demand_.without_gpus && demand_.gpus + demand_.gpus_per_node + demand_.gpus_per_task == 0;
  }

  int tasks_by_cpus(int node) const {
    const std::size_t cpus = free_[node].cpus.size();
    if (!demand_.exact && cpus < allocation_[node].cpus.size()) return 0;
    return std::min(static_cast<int>(cpus) / demand_.cpus_per_task, demand_.tasks_per_node);
  }

  // How many tasks the node has room for.
  int capacity(int node) const {
    const int gpus = static_cast<int>(free_[node].gpus.size());
    const int least_gpus = takes_all_gpus() ? static_cast<int>(allocation_[node].gpus.size())
                                            : std::max(demand_.gpus_per_node, std::min(demand_.gpus, 1));
    if (gpus < least_gpus || free_[node].memory < step_.resources.memory_per_node.value_or(0)) return 0;
    if (free_[node].shards < demand_.shards) return 0;
    int tasks = tasks_by_cpus(node);
    if (demand_.overcommit && !free_[node].cpus.empty())
      tasks = std::min(demand_.tasks, demand_.tasks_per_node);
    return demand_.gpus_per_task > 0 ? std::min(tasks, gpus / demand_.gpus_per_task) : tasks;
  }

  Failure too_small() const {
    const Tres job = totals(allocation_);
    const MiB least_memory = std::ranges::min(allocation_, {}, &NodeShare::memory).memory;
    if (step_.resources.memory_per_node > least_memory) {
      return fail("Memory required by task is not available")
          .advise("The job has {} on a node.", human_memory(least_memory));
    }
    std::int64_t tasks = 0;
    for (const int node : demand_.candidates) tasks += tasks_by_cpus(node);
    if ((tasks >= demand_.tasks || demand_.overcommit) && !takes_all_gpus() && !demand_.without_gpus) {
      return bad_gres().advise("The step asks for more GPUs than the job has there: it has {} on {}.",
                               counted(job.gpu_count(), "GPU"), counted(job.nodes, "node"));
    }
    return fail("More processors requested than permitted")
        .advise("The step needs {} of {} on {}, and the job has {} on {}.", counted(demand_.tasks, "task"),
                counted(demand_.cpus_per_task, "CPU"), counted(demand_.nodes, "node"),
                counted(job.cpus, "CPU"), counted(job.nodes, "node"));
  }

  // The first nodes that will do, else the roomiest.
  Result<> choose_nodes() {
    std::vector<int> nodes = demand_.candidates;
    const auto optional = std::span{nodes}.subspan(demand_.required);
    const int share_of_tasks = clamp_to_int(divide_up(demand_.tasks, demand_.nodes));
    const auto share_of_gpus = static_cast<std::size_t>(divide_up(demand_.gpus, demand_.nodes));
    for (const int enough : {share_of_tasks, demand_.tasks}) {
      std::ranges::stable_sort(optional, std::greater{}, [&](int node) {
        return std::pair{capacity(node) > 0 ? std::min(free_[node].gpus.size(), share_of_gpus) : 0,
                         std::min(capacity(node), enough)};
      });
      const auto chosen = std::span{nodes}.first(demand_.nodes);
      std::int64_t tasks = 0;
      for (const int node : chosen) tasks += capacity(node);
      if (tasks < demand_.tasks || std::ranges::any_of(chosen, [&](int node) { return capacity(node) == 0; }))
        continue;
      std::ranges::sort(chosen);
      for (const int node : chosen) layout_.push_back({node});
      return {};
    }
    return too_small();
  }

  Result<std::vector<int>> count_tasks() const {
    std::vector<int> counts(layout_.size());
    if (!demand_.node_of_rank.empty()) {
      for (std::size_t i = 0; i < counts.size(); ++i) {
        counts[i] = static_cast<int>(std::ranges::count(demand_.node_of_rank, layout_[i].node));
        if (counts[i] > capacity(layout_[i].node)) return too_small();
      }
      return counts;
    }
    std::ranges::fill(counts, 1);
    const Distribution& distribution = step_.distribution;
    const int plane = distribution.kind == Distribution::Kind::Plane ? distribution.plane : 1;
    for (int left = demand_.tasks - demand_.nodes, level = plane; left > 0;
         level = clamp_to_int(std::int64_t{level} + plane)) {
      for (std::size_t i = 0; i < counts.size(); ++i) {
        const int most = std::min(capacity(layout_[i].node), distribution.pack ? kNoLimit : level);
        const int more = std::clamp(most - counts[i], 0, left);
        counts[i] += more;
        left -= more;
      }
    }
    return counts;
  }

  void deal_ranks(const std::vector<int>& counts) {
    for (int rank = 0; rank < std::ssize(demand_.node_of_rank); ++rank) {
      std::ranges::find(layout_, demand_.node_of_rank[rank], &StepShare::node)->ranks.push_back(rank);
    }
    const Distribution& distribution = step_.distribution;
    const int at_a_time = distribution.kind == Distribution::Kind::Cyclic  ? 1
                          : distribution.kind == Distribution::Kind::Plane ? distribution.plane
                                                                           : kNoLimit;
    for (int rank = static_cast<int>(demand_.node_of_rank.size()); rank < demand_.tasks;) {
      for (std::size_t i = 0; i < counts.size(); ++i) {
        for (int dealt = 0; dealt < at_a_time && std::ssize(layout_[i].ranks) < counts[i]; ++dealt)
          layout_[i].ranks.push_back(rank++);
      }
    }
  }

  Result<> take_gpus() {
    if (demand_.without_gpus) return {};
    std::vector<std::size_t> counts;
    std::int64_t left = demand_.gpus;
    for (const StepShare& share : layout_) {
      const std::size_t asked = std::max<std::size_t>({share.ranks.size() * demand_.gpus_per_task,
                                                       static_cast<std::size_t>(demand_.gpus_per_node),
                                                       demand_.gpus > 0 ? 1U : 0U});
      left -= static_cast<std::int64_t>(
          counts.emplace_back(takes_all_gpus() ? free_[share.node].gpus.size() : asked));
    }
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const std::vector<int>& free = free_[layout_[i].node].gpus;
      for (; left > 0 && counts[i] < free.size(); --left) ++counts[i];
      layout_[i].shards = demand_.shards;
      layout_[i].gpus.assign(free.begin(), free.begin() + static_cast<long>(counts[i]));
    }
    if (left > 0) return too_small();
    return {};
  }

  Result<> take_cpus_and_memory(StepShare& share) const {
    const Resources& asked = step_.resources;
    const StepShare& free = free_[share.node];
    const std::size_t needed = std::max(share.ranks.size() * demand_.cpus_per_task,
                                        share.gpus.size() * asked.cpus_per_gpu.value_or(0));
    share.cpus = free.cpus;
    if (demand_.exact) share.cpus.resize(std::min(needed, free.cpus.size()));
    share.memory =
        asked.memory_per_node.value_or(times(asked.memory_per_cpu.value_or(0), std::ssize(share.cpus)) +
                                       times(asked.memory_per_gpu.value_or(0), std::ssize(share.gpus)));
    // What follows from a rate per CPU or GPU never exceeds what the job was given at that rate.
    if (!asked.memory_per_node) share.memory = std::min(share.memory, allocation_[share.node].memory);
    if (share.memory > free.memory) return too_small();
    return {};
  }

  const Allocation& allocation_;
  const StepRequest& step_;
  const StepDemand& demand_;
  const std::vector<StepShare>& free_;
  StepLayout layout_;
};

void put_back(std::vector<int>& free, const std::vector<int>& returned) {
  free.insert(free.end(), returned.begin(), returned.end());
  std::ranges::sort(free);
}

}  // namespace

StepScheduler::StepScheduler(const JobRecord& job)
    : allocation_(job.allocation), job_resources_(job.request.resources), free_(everything(allocation_)) {}

Result<std::optional<StepLayout>> StepScheduler::place(const StepRequest& step) const {
  const StepDemand demand = TRY(make_demand(allocation_, job_resources_, step));
  const std::vector<StepShare> all = everything(allocation_);
  StepLayout alone = TRY(Layouter{allocation_, step, demand, all}.lay_out());
  if (step.overlap) return alone;
  auto beside_others = Layouter{allocation_, step, demand, free_}.lay_out();
  if (!beside_others) return std::nullopt;
  return *std::move(beside_others);
}

void StepScheduler::occupy(const StepLayout& layout) {
  for (const StepShare& share : layout) {
    StepShare& free = free_[share.node];
    std::erase_if(free.cpus, [&](int cpu) { return std::ranges::binary_search(share.cpus, cpu); });
    free.shards -= share.shards;
    if (share.shards == 0)
      std::erase_if(free.gpus, [&](int gpu) { return std::ranges::binary_search(share.gpus, gpu); });
    free.memory -= share.memory;
  }
}

void StepScheduler::release(const StepLayout& layout) {
  for (const StepShare& share : layout) {
    StepShare& free = free_[share.node];
    put_back(free.cpus, share.cpus);
    free.shards += share.shards;
    if (share.shards == 0) put_back(free.gpus, share.gpus);
    free.memory += share.memory;
  }
}

Tres totals(const Allocation& allocation, const StepLayout& layout) {
  Tres sum{.nodes = static_cast<int>(layout.size())};
  for (const StepShare& share : layout) {
    const NodeShare& node = allocation[share.node];
    sum.tasks += static_cast<int>(share.ranks.size());
    sum.cpus += static_cast<int>(share.cpus.size());
    sum.memory += share.memory > 0 ? share.memory : node.memory;
    sum.shards += share.shards;
    for (const int gpu : share.gpus) sum.add_gpus(node.gpus[gpu].gpu.type, share.shards == 0 ? 1 : 0);
  }
  return sum;
}

}  // namespace stoker
