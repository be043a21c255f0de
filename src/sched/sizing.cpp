#include "sched/sizing.h"

#include <set>

#include "base/arithmetic.h"
#include "slurm/constraint.h"
#include "slurm/quantities.h"
#include "slurm/refusals.h"

namespace stoker {
namespace {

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
    return bad_gres().advise("A job has either whole GPUs or shards of one.");
  if (demand.gpus_per_task > 0 && demand.gpus > 0) {
    if (demand.gpus % demand.gpus_per_task != 0 ||
        (asked.tasks && *asked.tasks != demand.gpus / demand.gpus_per_task)) {
      return bad_gres().advise("--gpus must be --gpus-per-task times the number of tasks.");
    }
    demand.tasks = std::exchange(demand.gpus, 0) / demand.gpus_per_task;
  }
  if (demand.tasks_per_gpu > 0) {
    if (demand.gpus == 0) demand.gpus = clamp_to_int(divide_up(demand.tasks, demand.tasks_per_gpu));
    if (demand.gpus == 0 && demand.gpus_per_node == 0)
      return bad_gres().advise("--ntasks-per-gpu needs --ntasks or a number of GPUs.");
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
    return bad_gres().advise("Each of the {} nodes needs at least one GPU, and the job asks for {} in all.",
                             least, demand.gpus);
  if (demand.gpus > 0) most = std::min<std::int64_t>(most, demand.gpus);
  if (demand.tasks > 0) most = std::min(most, std::max<std::int64_t>(demand.tasks, least));
  if (demand.gpus > 0 && demand.gpus_per_node > 0) {
    const int nodes = demand.gpus / demand.gpus_per_node;
    if (demand.gpus % demand.gpus_per_node != 0 || nodes < least || nodes > most) {
      return bad_gres().advise("{} in all cannot be {} on each of the job's nodes.",
                               counted(demand.gpus, "GPU"), demand.gpus_per_node);
    }
    least = most = nodes;
  }
  if (demand.tasks > 0 && demand.tasks_per_node > 0) {
    least = std::max(least, divide_up(demand.tasks, demand.tasks_per_node));
    if (least > most) {
      return no_such_nodes().advise("{} at {} a node need {} nodes, more than the job allows.",
                                    counted(demand.tasks, "task"), demand.tasks_per_node, least);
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
  if (asked.memory_per_gpu && !has_gpus) return bad_gres().advise("--mem-per-gpu needs a number of GPUs.");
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

}  // namespace stoker
