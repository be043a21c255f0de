#include "sched/admission.h"

#include <set>

#include "base/arithmetic.h"
#include "sched/candidates.h"
#include "sched/misfit.h"
#include "sched/policy.h"
#include "sched/preemption.h"
#include "sched/reservations.h"
#include "sched/routing.h"
#include "slurm/billing.h"
#include "slurm/constraint.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

constexpr std::string_view kNoSuchNodes = "Requested node configuration is not available";

// The first release that is known to refuse what 22.05 accepts. Those between are untested, and get the
// benefit of the doubt.
constexpr SlurmRelease kStricterRelease{26, 5};

bool is_stricter(const Cluster& cluster) { return cluster.release >= kStricterRelease; }

Failure bad_gpus() { return fail("Invalid generic resource (gres) specification"); }

int count_of(const std::optional<GpuCount>& gpus) { return gpus ? gpus->count : 0; }

Result<> fill_tasks_and_gpus(const Resources& asked, Demand& demand) {
  demand.tasks = asked.tasks.value_or(0);
  demand.tasks_per_node = asked.tasks_per_node.value_or(0);
  demand.tasks_per_socket = asked.tasks_per_socket.value_or(0);
  demand.tasks_per_gpu = asked.tasks_per_gpu.value_or(0);
  demand.gpu_type = asked.gpu_type();
  demand.gpus = count_of(asked.gpus);
  demand.gpus_per_task = count_of(asked.gpus_per_task);
  demand.gpus_per_node =
      std::max(count_of(asked.gpus_per_node),
               clamp_to_int(times(count_of(asked.gpus_per_socket), asked.sockets_per_node.value_or(1))));
  demand.shards = asked.shards_per_node();
  if (demand.shards > 0 &&
      (demand.gpus > 0 || demand.gpus_per_node > 0 || demand.gpus_per_task > 0 || asked.tasks_per_gpu))
    return bad_gpus().advise("A job has either whole GPUs or shards of one.");
  if (demand.gpus_per_task > 0 && demand.gpus > 0) {
    if (demand.gpus % demand.gpus_per_task != 0 ||
        (asked.tasks && *asked.tasks != demand.gpus / demand.gpus_per_task)) {
      return bad_gpus().advise("--gpus must be --gpus-per-task times the number of tasks.");
    }
    demand.tasks = std::exchange(demand.gpus, 0) / demand.gpus_per_task;
  }
  if (demand.tasks_per_gpu > 0) {
    if (demand.gpus == 0) demand.gpus = clamp_to_int(divide_up(demand.tasks, demand.tasks_per_gpu));
    if (demand.gpus == 0 && demand.gpus_per_node == 0)
      return bad_gpus().advise("--ntasks-per-gpu needs --ntasks or a number of GPUs.");
    demand.tasks = 0;
  }
  return {};
}

// The number of nodes is what all the options together leave.
Result<> fill_nodes(const Resources& asked, Demand& demand) {
  std::int64_t least =
      std::set<std::string_view>{asked.required_nodes.begin(), asked.required_nodes.end()}.size();
  std::int64_t counted_nodes = 0;
  for (const Constraint::Count& count : TRY(parse_constraint(asked.constraint)).counts)
    counted_nodes += count.nodes;
  least = std::max<std::int64_t>({least, counted_nodes, asked.min_nodes.value_or(1)});
  std::int64_t most = asked.max_nodes.value_or(kNoLimit);
  if (least > most)
    return fail("Node count specification invalid")
        .advise("--nodelist or --constraint names {} nodes, more than --nodes allows.", least);
  demand.widest = asked.max_nodes > asked.min_nodes && demand.gpus == 0;

  if (demand.gpus > 0 && demand.gpus < least)
    return bad_gpus().advise("Each of the {} nodes needs at least one GPU, and the job asks for {} in all.",
                             least, demand.gpus);
  if (demand.gpus > 0) most = std::min<std::int64_t>(most, demand.gpus);
  if (demand.tasks > 0) most = std::min(most, std::max<std::int64_t>(demand.tasks, least));
  if (demand.gpus > 0 && demand.gpus_per_node > 0) {
    const int nodes = demand.gpus / demand.gpus_per_node;
    if (demand.gpus % demand.gpus_per_node != 0 || nodes < least || nodes > most) {
      return bad_gpus().advise("{} in all cannot be {} on each of the job's nodes.",
                               counted(demand.gpus, "GPU"), demand.gpus_per_node);
    }
    least = most = nodes;
  }
  if (demand.tasks > 0 && demand.tasks_per_node > 0) {
    least = std::max(least, divide_up(demand.tasks, demand.tasks_per_node));
    if (least > most) {
      return fail("{}", kNoSuchNodes)
          .advise("{} at {} a node need {} nodes, more than the job allows.", counted(demand.tasks, "task"),
                  demand.tasks_per_node, least);
    }
  }
  // With no total to cover, nothing calls for more nodes than the least.
  if (demand.tasks == 0 && demand.gpus == 0 && !demand.widest) most = least;
  demand.min_nodes = clamp_to_int(least);
  demand.max_nodes = clamp_to_int(most);
  return {};
}

Result<> fill_memory(const Resources& asked, const JobDefaults& defaults, Demand& demand) {
  const bool has_gpus = demand.gpus > 0 || demand.gpus_per_node > 0 || demand.gpus_per_task > 0;
  if (asked.memory_per_gpu && !has_gpus) return bad_gpus().advise("--mem-per-gpu needs a number of GPUs.");
  demand.memory_is_default = !asked.memory_per_node && !asked.memory_per_cpu && !asked.memory_per_gpu;
  const auto take = [&](MemoryUnit unit, std::optional<MiB> given, std::optional<MiB> fallback) {
    const auto size = demand.memory_is_default ? fallback : given;
    if (size) std::tie(demand.memory_unit, demand.memory) = std::pair{unit, *size};
  };
  take(MemoryUnit::Node, asked.memory_per_node,
       defaults.memory_per_node ? defaults.memory_per_node : defaults.max_memory_per_node);
  take(MemoryUnit::Cpu, asked.memory_per_cpu, defaults.memory_per_cpu);
  if (has_gpus) take(MemoryUnit::Gpu, asked.memory_per_gpu, defaults.memory_per_gpu);

  if (const auto most = defaults.max_memory_per_node; most && demand.memory_unit == MemoryUnit::Node) {
    if (demand.memory > *most)
      return fail("Memory required by task is not available")
          .advise("The partition allows at most --mem={}.", format_memory(*most));
    if (demand.memory == 0) demand.memory = *most;
  }
  // Slurm meets MaxMemPerCPU by giving the job more CPUs.
  if (const MiB most = defaults.max_memory_per_cpu.value_or(0); most > 0 && demand.memory > most) {
    const std::int64_t cpus = divide_up(demand.memory, most);
    if (demand.memory_unit == MemoryUnit::Node)
      demand.min_cpus = std::max(demand.min_cpus, clamp_to_int(cpus));
    if (demand.memory_unit == MemoryUnit::Cpu) {
      demand.cpus_per_task = clamp_to_int(times(demand.cpus_per_task, cpus));
      demand.memory = divide_up(demand.memory, cpus);
    }
  }
  return {};
}

Result<std::vector<int>> find_partitions(const Cluster& cluster, const Strings& names) {
  if (!cluster.is_configured()) return std::vector{0};
  Strings known;
  std::vector<int> found;
  for (const Partition& partition : cluster.partitions) {
    if (names.empty() ? partition.is_default : contains(names, partition.name))
      found.push_back(static_cast<int>(known.size()));
    known.push_back(partition.name);
  }
  for (const std::string& name : names) {
    if (contains(known, name)) continue;
    const auto meant = nearest(name, known);
    return fail("Invalid partition name specified")
        .advise("invalid partition specified: {}. {}The partitions are {}.", name,
                meant ? fmt::format("Did you mean {}? ", *meant) : "", join(known, ", "));
  }
  if (found.empty())
    return fail("No partition specified or system default partition")
        .advise("Add --partition with one of {}.", join(known, ", "));
  return found;
}

Result<> check_site_names(const Cluster& cluster, const JobRequest& request) {
  if (!cluster.is_configured()) return {};
  if (!request.reservation.empty() && find_reservation(cluster, request.reservation) == nullptr) {
    Strings names;
    for (const Reservation& reservation : cluster.reservations) names.push_back(reservation.name);
    if (!names.empty())
      return fail("Requested reservation is invalid").advise("The reservations are {}.", join(names, ", "));
    return fail("Requested reservation is invalid")
        .advise("{}: leave out --reservation={}.",
                cluster.release ? "A twin does not know the site's reservations"
                                : "This cluster has no reservations",
                request.reservation);
  }
  for (const std::string& license : words(request.licenses, ",|")) {
    const auto [name, count] = cut(license, ':');
    if (!contains(cluster.settings.licenses, name)) {
      return fail("Invalid license specification")
          .advise("\"{}\" is not among the Licenses in {}.", license, cluster.config_file);
    }
    for (const TresCount& total : cluster.settings.license_totals) {
      if (total.tres == "license/" + lower(name) && parse_number(count.value_or("1")) > total.count)
        return fail("Invalid license specification").advise("The cluster has {} of {}.", total.count, name);
    }
  }
  return {};
}

Result<> check_release(const Cluster& cluster, const Resources& asked) {
  if (is_stricter(cluster) && asked.gpus_per_task && asked.tasks_per_node && !asked.min_nodes &&
      !asked.tasks && !asked.gpus) {
    return bad_gpus().advise(
        "The site's Slurm takes --gpus-per-task with --ntasks-per-node only with --nodes.");
  }
  return {};
}

Result<> check_access(const Partition& partition, const JobRequest& request) {
  if (partition.state == PartitionState::Drain || partition.state == PartitionState::Inactive) {
    return fail("Required partition not available (inactive or drain)")
        .advise("Partition {} takes no new jobs.", partition.name);
  }
  if (partition.is_closed) {
    return fail("User's group not permitted to use this partition")
        .advise("The site keeps partition {} for other users.", partition.name);
  }
  if (partition.needs_reservation && request.reservation.empty()) {
    return fail("Access/permission denied")
        .advise("Partition {} takes only jobs that have a reservation.", partition.name);
  }
  return {};
}

// Without a default account or QOS, only a name that was given can be wrong.
Result<> check_guest_lists(const Partition& partition, const Policy& policy) {
  const auto allowed = [](const Strings& allow, const Strings& deny, const std::string& name) {
    return name.empty() || (allow.empty() ? !contains(deny, name) : contains(allow, name));
  };
  if (!allowed(partition.allow_accounts, partition.deny_accounts, policy.account())) {
    return fail("Invalid account or account/partition combination specified")
        .advise("Partition {} does not admit account {}.", partition.name, policy.account());
  }
  if (!allowed(partition.allow_qos, partition.deny_qos, policy.qos())) {
    return fail("Invalid qos specification")
        .advise("Partition {} does not admit QOS {}.", partition.name, policy.qos());
  }
  return {};
}

// The limits of a partition that the job's QOS does not lift.
struct Bounds {
  Minutes max_time;
  int min_nodes;
  int max_nodes;
};

Bounds bounds_of(const Partition& partition, const Policy& policy) {
  return {policy.has_flag("PartitionTimeLimit") ? kUnlimitedTime : partition.max_time,
          policy.has_flag("PartitionMinNodes") ? 0 : partition.min_nodes,
          policy.has_flag("PartitionMaxNodes") ? kNoLimit : partition.max_nodes};
}

Minutes time_limit_of(const JobRequest& request, const Cluster& cluster, const Partition& partition,
                      const Policy& policy) {
  const Minutes most = bounds_of(partition, policy).max_time;
  Minutes longest = policy.max_wall().value_or(partition.max_time);
  // 22.05 gives a job all of MaxWall even where the partition allows less, and then never starts it.
  if (cluster.release != SlurmRelease{22, 5}) longest = std::min(longest, most);
  const Minutes limit = request.time_limit.value_or(partition.default_time.value_or(longest));
  return request.min_time && *request.min_time <= most ? std::min(limit, most) : limit;
}

// On a machine without a configuration, the names of the GPU types are ours, so their case cannot be wrong.
void match_gpu_type(const NodeInventory& machine, Demand& demand) {
  for (const std::string& type : machine.gpu_types) {
    if (equal_ignoring_case(type, demand.gpu_type)) demand.gpu_type = type;
  }
}

// Slurm sets a job's time and totals against the partition's before it looks at any node. A job that is over
// those is queued for ever; one that fails later, with BadConstraints, is refused.
Reason kind_of_misfit(const Admission& admission, const Partition& partition, Minutes max_time,
                      std::span<const NodeInventory> inventory) {
  const Demand& demand = admission.demand;
  if (admission.time_limit > max_time) return Reason::PartitionTimeLimit;
  if (demand.min_nodes > std::ssize(partition.nodes)) return Reason::PartitionNodeLimit;
  const std::int64_t tasks =
      std::max<std::int64_t>(demand.tasks, times(demand.min_nodes, least_load(demand).tasks));
  std::int64_t cpus = 0;
  for (const int node : partition.nodes) cpus += inventory[node].total.cpus;
  return times(demand.overcommit ? demand.min_nodes : tasks, demand.cpus_per_task) > cpus
             ? Reason::PartitionConfig
             : Reason::BadConstraints;
}

bool has_memory(const Partition& partition, std::span<const NodeInventory> inventory,
                const JobRequest& request) {
  const MiB asked = request.resources.memory_per_node.value_or(0);
  return std::ranges::any_of(partition.nodes,
                             [&](int node) { return inventory[node].total.memory >= asked; });
}

// Slurm holds the limits against what the job would be given, which may be more than it asks for. A range of
// nodes is first narrowed to what they allow.
std::optional<Breach> check_allocation(Want& want, const Cluster& cluster,
                                       std::span<const NodeInventory> inventory, const Policy& policy,
                                       const JobRequest& request) {
  if (want.demand.widest)
    want.demand.max_nodes = std::clamp(policy.max_nodes(), want.demand.min_nodes, want.demand.max_nodes);
  Tres size =
      size_on_idle(cluster, inventory, want, request).value_or(Tres{.nodes = want.demand.max_nodes + 1});
  // As in Slurm, a job that names no type of GPU escapes the limits on types.
  size.gpus = {{want.demand.gpu_type, size.gpu_count()}};
  const auto breach = policy.check_outline(size.nodes, want.time_limit);
  return breach ? breach : policy.check_size(size, want.time_limit);
}

Result<Admission> admit_to(const Cluster& cluster, std::span<const NodeInventory> inventory, int position,
                           const JobRequest& request, const Accounting* accounting) {
  const Partition& partition = cluster.partitions[position];
  const Policy policy =
      TRY(Policy::find(accounting != nullptr ? *accounting : cluster.accounting, partition, request));
  const Bounds bounds = bounds_of(partition, policy);
  TRY(check_access(partition, request));
  TRY(check_use(cluster, partition, request));
  // A site that does not enforce its partitions' limits lets such a job wait.
  const Result<> welcome = check_guest_lists(partition, policy);
  if (!welcome && (cluster.settings.refuses_over_limits || !cluster.release)) return Failure{welcome.error()};
  Admission admission{.account = policy.account(), .qos = policy.qos()};
  admission.demand = TRY(make_demand(request.resources, partition));
  if (!cluster.is_configured()) match_gpu_type(inventory.front(), admission.demand);
  admission.requested = smallest_size(
      admission.demand, inventory[partition.nodes.empty() ? 0 : partition.nodes.front()].total.memory);
  admission.requested.billing =
      billing_of(admission.requested, partition.billing, cluster.settings.billing_rule, request);
  admission.time_limit = time_limit_of(request, cluster, partition, policy);
  const bool partition_refuses =
      cluster.settings.refuses_over_limits && admission.time_limit > bounds.max_time;
  if (policy.has_limits() && !partition_refuses) {
    auto breach = policy.check_submission();
    if (!breach && policy.denies()) breach = policy.check_size(admission.requested, admission.time_limit);
    if (breach) return Failure{refusal_for(*breach)};
  }
  const auto blocked = [&](Reason reason, std::string explanation) {
    admission.obstacle = reason;
    admission.explanation = std::move(explanation);
    return admission;
  };
  const auto over = [&](const Breach& breach) {
    admission.limit = breach.limit;
    admission.refusal = refusal_for(breach);
    return blocked(Reason::PartitionConfig, admission.refusal->advice);
  };

  if (!welcome) {
    admission.refusal = welcome.error();
    return blocked(Reason::PartitionConfig, welcome.error().advice);
  }

  auto choices = node_choices(cluster, partition, request.resources);
  const Reason misfit = kind_of_misfit(
      admission, partition, is_stricter(cluster) && !partition_refuses ? kUnlimitedTime : bounds.max_time,
      inventory);
  // Slurm judges MaxWall first of all, and the rest of the outline once some node has the features
  // and the memory. Such a job waits, even if it would not have fitted.
  const auto early = policy.check_outline(admission.demand.min_nodes, admission.time_limit);
  if (early && misfit == Reason::BadConstraints && !partition_refuses &&
      (policy.check_wall(admission.time_limit) || (choices && has_memory(partition, inventory, request)))) {
    return over(*early);
  }
  if (admission.demand.tasks_per_node > cluster.settings.max_tasks_per_node) {
    return blocked(misfit, fmt::format("The cluster allows at most --ntasks-per-node={}.",
                                       cluster.settings.max_tasks_per_node));
  }
  if (!choices) return blocked(misfit, choices.error().message);
  Want want{position, partition.priority_tier, admission.time_limit, admission.demand, *std::move(choices)};
  if (!place_on_idle(want, inventory)) return blocked(misfit, explain_misfit(cluster, inventory, want));
  want.preemption_qos = preemption_qos(cluster, admission.qos.empty() ? request.qos : admission.qos);
  if (const Reservation* reservation = find_reservation(cluster, request.reservation)) {
    const Result<> inside = confine_to(*reservation, cluster, inventory, want);
    if (!inside) return blocked(Reason::BadConstraints, inside.error().message);
  }
  want.demand.max_nodes = std::min(want.demand.max_nodes, bounds.max_nodes);
  const bool is_limited = want.demand.max_nodes < admission.demand.max_nodes;
  if (want.demand.min_nodes < bounds.min_nodes || (is_limited && !place_on_idle(want, inventory))) {
    const std::string most =
        partition.max_nodes == kNoLimit ? "any number" : std::to_string(partition.max_nodes);
    return blocked(Reason::PartitionNodeLimit,
                   fmt::format("Partition {} takes jobs of {} to {} nodes.", partition.name,
                               std::max(partition.min_nodes, 1), most));
  }
  if (want.time_limit > bounds.max_time) {
    return blocked(
        Reason::PartitionTimeLimit,
        fmt::format("It asks for a time limit of {}, and partition {} allows at most --time={}.",
                    format_limit(want.time_limit), partition.name, format_limit(partition.max_time)));
  }
  if (partition.state == PartitionState::Down)
    return blocked(Reason::PartitionDown, fmt::format("Partition {} is down.", partition.name));
  if (policy.has_limits()) {
    if (const auto breach = check_allocation(want, cluster, inventory, policy, request)) return over(*breach);
  }
  admission.wants.push_back(std::move(want));
  return admission;
}

bool is_over_partition_limit(const Admission& admission) {
  return admission.obstacle == Reason::PartitionTimeLimit ||
         admission.obstacle == Reason::PartitionNodeLimit ||
         (admission.obstacle == Reason::PartitionConfig && admission.limit.empty());
}

std::string name_partitions_that_fit(const Cluster& cluster, std::span<const NodeInventory> inventory,
                                     const JobRequest& request, const Accounting* accounting) {
  Strings names;
  for (int position = 0; position < std::ssize(cluster.partitions); ++position) {
    const auto there = admit_to(cluster, inventory, position, request, accounting);
    if (there && !there->wants.empty()) names.push_back("--partition=" + cluster.partitions[position].name);
  }
  return names.empty() ? "" : fmt::format("\nIt would fit {}.", join(names, " or "));
}

}  // namespace

Result<Demand> make_demand(const Resources& asked, const Partition& partition) {
  Demand demand;
  TRY(fill_tasks_and_gpus(asked, demand));
  TRY(fill_nodes(asked, demand));
  demand.cpus_per_task = asked.cpus_per_task.value_or(1);
  demand.cpus_per_gpu =
      asked.cpus_per_task ? 0 : asked.cpus_per_gpu.value_or(partition.defaults.cpus_per_gpu.value_or(0));
  demand.min_cpus = asked.min_cpus_per_node.value_or(0);
  demand.max_cpus = partition.max_cpus_per_node;
  demand.tasks_per_core = asked.tasks_per_core.value_or(0);
  demand.threads_per_core = asked.threads_per_core.value_or(0);
  demand.exclusive = asked.exclusive || partition.whole_nodes;
  demand.overcommit = asked.overcommit;
  if (demand.exclusive && std::exchange(demand.shards, 0) > 0) demand.gpus_per_node = 1;
  TRY(fill_memory(asked, partition.defaults, demand));
  return demand;
}

Tres smallest_size(const Demand& demand, MiB node_memory) {
  const std::int64_t nodes = demand.min_nodes;
  const Load least = least_load(demand);
  std::int64_t tasks = demand.tasks > 0 ? demand.tasks : times(nodes, least.tasks);
  const std::int64_t gpus =
      std::max({std::int64_t{demand.gpus}, times(nodes, least.gpus), times(tasks, demand.gpus_per_task)});
  tasks = std::max(tasks, times(gpus, demand.tasks_per_gpu));
  const std::int64_t cpus = std::max({times(demand.overcommit ? nodes : tasks, demand.cpus_per_task),
                                      times(gpus, demand.cpus_per_gpu), times(nodes, demand.min_cpus)});
  const std::int64_t units = demand.memory_unit == MemoryUnit::Cpu   ? cpus
                             : demand.memory_unit == MemoryUnit::Gpu ? gpus
                                                                     : nodes;
  Tres size{demand.min_nodes, clamp_to_int(tasks), clamp_to_int(cpus),
            demand.memory == 0 ? times(node_memory, nodes) : times(demand.memory, units)};
  size.add_gpus(demand.gpu_type, clamp_to_int(gpus));
  size.shards = clamp_to_int(times(nodes, demand.shards));
  return size;
}

std::optional<Tres> size_on_idle(const Cluster& cluster, std::span<const NodeInventory> inventory,
                                 const Want& want, const JobRequest& request) {
  const auto placement = place_on_idle(want, inventory);
  if (!placement) return std::nullopt;
  Tres size{.nodes = static_cast<int>(placement->size())};
  for (const Claim& claim : *placement) {
    size.tasks += claim.tasks;
    size.cpus += static_cast<int>(claim.room.cpus);
    size.memory += claim.memory;
    size.shards += want.demand.shards;
    const Strings& types = inventory[claim.node].gpu_types;
    for (std::size_t i = 0; i < types.size(); ++i) size.add_gpus(types[i], claim.room.gpus.at(i));
  }
  size.billing =
      billing_of(size, cluster.partitions[want.partition].billing, cluster.settings.billing_rule, request);
  return size;
}

Result<> check_options(const Cluster& cluster, const Settings& options) {
  const auto names_gpus = [](const Setting& option) {
    const auto is_gpu = [](const std::string& item) { return cut(item, ':').before == "gpu"; };
    return option.name == "gres" && std::ranges::any_of(words(option.value.value_or(""), ","), is_gpu);
  };
  if (is_stricter(cluster) && contains(options, "gpus-per-node", &Setting::name) &&
      std::ranges::any_of(options, names_gpus)) {
    return bad_gpus().advise("The site's Slurm takes --gres=gpu or --gpus-per-node, but not both.");
  }
  return {};
}

bool forgives_unknown_dependencies(const Cluster& cluster) {
  return cluster.release && !is_stricter(cluster);
}

Error hopeless_error(const Admission& admission) {
  const auto phrase = [&]() -> std::string_view {
    if (admission.refusal) return admission.refusal->message;
    switch (admission.obstacle) {
      case Reason::PartitionTimeLimit:
        return "Requested time limit is invalid (missing or exceeds some limit)";
      case Reason::PartitionNodeLimit: return "Node count specification invalid";
      case Reason::PartitionConfig: return "More processors requested than permitted";
      case Reason::PartitionDown: return "Requested partition configuration not available now";
      default: return kNoSuchNodes;
    }
  };
  return {std::string{phrase()}, admission.explanation};
}

Result<Admission> admit(const Cluster& cluster, std::span<const NodeInventory> inventory,
                        const JobRequest& request, const Accounting* accounting) {
  const auto debug = debug_partition_for(cluster, request);
  const bool is_for_debug =
      debug && !admit_to(cluster, inventory, *debug, request, accounting).value_or(Admission{}).wants.empty();
  const std::vector<int> partitions =
      is_for_debug ? std::vector{*debug} : TRY(find_partitions(cluster, request.partitions));
  TRY(check_site_names(cluster, request));
  TRY(check_names(cluster, request.resources));
  TRY(check_release(cluster, request.resources));

  std::optional<Result<Admission>> best;
  std::vector<Want> wants;
  const auto merit = [](const Result<Admission>& verdict) {
    return !verdict ? 0 : verdict->obstacle == Reason::BadConstraints ? 1 : verdict->wants.empty() ? 2 : 3;
  };
  for (const int position : partitions) {
    auto verdict = admit_to(cluster, inventory, position, request, accounting);
    if (cluster.settings.needs_every_partition && partitions.size() > 1) {
      if (!verdict) return verdict;
      if (is_over_partition_limit(*verdict)) return Failure{hopeless_error(*verdict)};
    }
    if (verdict && !verdict->wants.empty()) wants.push_back(verdict->wants.front());
    if (!best || merit(verdict) > merit(*best)) best = std::move(verdict);
  }
  Admission admission = TRY(*std::move(best));
  admission.partitions =
      request.partitions.empty() ? Strings{cluster.partitions[partitions.front()].name} : request.partitions;
  admission.wants = std::move(wants);
  if (!admission.wants.empty()) return admission;

  admission.explanation += name_partitions_that_fit(cluster, inventory, request, accounting);
  // Slurm does not look for nodes for a held job, and by default queues one that is merely over a partition's
  // limits.
  const bool refused = admission.obstacle == Reason::BadConstraints
                           ? !request.hold
                           : cluster.settings.refuses_over_limits && is_over_partition_limit(admission);
  if (refused) return Failure{hopeless_error(admission)};
  return admission;
}

}  // namespace stoker
