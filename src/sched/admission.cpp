#include "sched/admission.h"

#include "base/arithmetic.h"
#include "sched/candidates.h"
#include "sched/misfit.h"
#include "sched/policy.h"
#include "sched/preemption.h"
#include "sched/reservations.h"
#include "sched/routing.h"
#include "slurm/billing.h"
#include "slurm/quantities.h"
#include "slurm/refusals.h"

namespace stoker {
namespace {

// The first release that is known to refuse what 22.05 accepts. Those between are untested, and get the
// benefit of the doubt.
constexpr SlurmRelease kStricterRelease{26, 5};

bool is_stricter(const Cluster& cluster) { return cluster.release >= kStricterRelease; }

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
    return bad_gres().advise(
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

std::string explain_time_limit(Minutes asked, const Partition& partition) {
  return fmt::format("It asks for a time limit of {}, and partition {} allows at most --time={}.",
                     format_limit(asked), partition.name, format_limit(partition.max_time));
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
  // The reason is then the time limit, so that is explained first.
  const auto misfitted = [&](const std::string& explanation) {
    return blocked(misfit, misfit == Reason::PartitionTimeLimit
                               ? explain_time_limit(admission.time_limit, partition) + "\n" + explanation
                               : explanation);
  };
  if (admission.demand.tasks_per_node > cluster.settings.max_tasks_per_node) {
    return misfitted(
        fmt::format("The cluster allows at most --ntasks-per-node={}.", cluster.settings.max_tasks_per_node));
  }
  if (!choices) return misfitted(choices.error().message);
  Want want{position, partition.priority_tier, admission.time_limit, admission.demand, *std::move(choices)};
  if (!place_on_idle(want, inventory)) return misfitted(explain_misfit(cluster, inventory, want));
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
    return blocked(Reason::PartitionTimeLimit, explain_time_limit(want.time_limit, partition));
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
    return bad_gres().advise("The site's Slurm takes --gres=gpu or --gpus-per-node, but not both.");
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
