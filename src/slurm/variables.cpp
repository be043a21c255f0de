#include "slurm/variables.h"

#include <array>
#include <numeric>

#include "base/identity.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"

namespace stoker {
namespace {

constexpr auto kGpuVariables = std::to_array<std::pair<GpuVariable, std::string_view>>({
    {kCudaVariable, "CUDA_VISIBLE_DEVICES"},
    {kRocrVariable, "ROCR_VISIBLE_DEVICES"},
    {kOpenClVariable, "GPU_DEVICE_ORDINAL"},
    {kOneApiVariable, "ZE_AFFINITY_MASK"},
});

// Beginnings of the names that a job sets.
constexpr auto kJobVariables = std::to_array<std::string_view>({
    "SLURM_ARRAY_",
    "SLURM_CPUS_",
    "SLURM_DISTRIBUTION=",
    "SLURM_EXPORT_ENV=",
    "SLURM_GPUS",
    "SLURM_GTIDS=",
    "SLURM_JOB",
    "SLURM_LAUNCH_",
    "SLURM_LOCALID=",
    "SLURM_MEM_PER_",
    "SLURM_NNODES=",
    "SLURM_NODE",
    "SLURM_NPROCS=",
    "SLURM_NTASKS",
    "SLURM_OVERCOMMIT=",
    "SLURM_PROCID=",
    "SLURM_PTY_",
    "SLURM_RESTART_COUNT=",
    "SLURM_SHARDS_ON_NODE=",
    "SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_",
    "SLURM_SRUN_",
    "SLURM_STEP",
    "SLURM_TASK",
    "SLURM_THREADS_PER_CORE=",
    "SLURM_TOPOLOGY_",
    "SLURM_TRES_",
    "SLURM_UMASK=",
    "SLURMD_",
    "STOKER_GPU_FILES=",
    "PMI_",
    "PMIX_",
});

template <class Range, class Count>
std::string fold_counts_of(const Range& items, Count count) {
  std::vector<int> counts;
  for (const auto& item : items) counts.push_back(static_cast<int>(count(item)));
  return fold_counts(counts);
}

template <class T>
void set_if(Environment& environment, std::string_view name, const std::optional<T>& value) {
  if (value) environment.set(name, *value);
}

void set_if(Environment& environment, std::string_view name, const std::optional<GpuCount>& gpus) {
  if (gpus)
    environment.set(name, gpus->type.empty() ? std::to_string(gpus->count)
                                             : fmt::format("{}:{}", gpus->type, gpus->count));
}

void set_if(Environment& environment, std::string_view name, const std::string& text) {
  if (!text.empty()) environment.set(name, text);
}

void set_task_count(Environment& environment, int tasks) {
  environment.set("SLURM_NTASKS", tasks);
  environment.set("SLURM_NPROCS", tasks);
}

void set_request_variables(Environment& environment, const JobRecord& job) {
  const Resources& asked = job.request.resources;
  if (asked.tasks || asked.tasks_per_node || asked.tasks_per_gpu || asked.gpus_per_task) {
    set_task_count(environment, asked.tasks.value_or(totals(job.allocation).tasks));
  }
  set_if(environment, "SLURM_NTASKS_PER_NODE", asked.tasks_per_node);
  set_if(environment, "SLURM_NTASKS_PER_SOCKET", asked.tasks_per_socket);
  set_if(environment, "SLURM_NTASKS_PER_CORE", asked.tasks_per_core);
  set_if(environment, "SLURM_NTASKS_PER_GPU", asked.tasks_per_gpu);
  set_if(environment, "SLURM_CPUS_PER_TASK", asked.cpus_per_task);
  set_if(environment, "SLURM_CPUS_PER_GPU", asked.cpus_per_gpu);
  set_if(environment, "SLURM_THREADS_PER_CORE", asked.threads_per_core);
  set_if(environment, "SLURM_GPUS", asked.gpus);
  if (!asked.gpus_from_gres) set_if(environment, "SLURM_GPUS_PER_NODE", asked.gpus_per_node);
  set_if(environment, "SLURM_GPUS_PER_SOCKET", asked.gpus_per_socket);
  set_if(environment, "SLURM_GPUS_PER_TASK", asked.gpus_per_task);
  if (asked.overcommit) environment.set("SLURM_OVERCOMMIT", 1);

  const auto per_node = asked.memory_per_node ? asked.memory_per_node : job.default_memory_per_node;
  if (per_node.value_or(0) > 0) environment.set("SLURM_MEM_PER_NODE", *per_node);
  set_if(environment, "SLURM_MEM_PER_CPU",
         asked.memory_per_cpu ? asked.memory_per_cpu : job.default_memory_per_cpu);
  set_if(environment, "SLURM_MEM_PER_GPU", asked.memory_per_gpu);

  Strings per_task;
  if (asked.cpus_per_task) per_task.push_back(fmt::format("cpu={}", *asked.cpus_per_task));
  if (const auto& gpus = asked.gpus_per_task) {
    per_task.push_back(
        fmt::format("gres/gpu{}{}={}", gpus->type.empty() ? "" : ":", gpus->type, gpus->count));
    environment.set("SLURM_TRES_BIND", fmt::format("gres/gpu:per_task:{}", gpus->count));
  }
  set_if(environment, "SLURM_TRES_PER_TASK", join(per_task, ","));
}

void set_array_variables(Environment& environment, const ArrayMembership& array) {
  environment.set("SLURM_ARRAY_JOB_ID", array.array_id);
  environment.set("SLURM_ARRAY_TASK_ID", array.tasks.front());
  environment.set("SLURM_ARRAY_TASK_COUNT", array.count);
  environment.set("SLURM_ARRAY_TASK_MIN", array.min);
  environment.set("SLURM_ARRAY_TASK_MAX", array.max);
  environment.set("SLURM_ARRAY_TASK_STEP", array.stride);
}

// `list_name` gets the GPUs' positions on the node, whatever their vendor calls them.
void set_gpu_variables(Environment& environment, const NodeShare& node, std::span<const int> gpus,
                       std::string_view list_name) {
  for (const auto& [bit, name] : kGpuVariables) {
    Strings visible;
    for (const int held : gpus) {
      const Gpu& gpu = node.gpus[held].gpu;
      if ((gpu.variables & bit) == 0) continue;
      const bool takes_uuids = bit == kCudaVariable || bit == kRocrVariable;
      visible.push_back(gpu.is_named_by_uuid && takes_uuids ? gpu.uuid : std::to_string(gpu.visible_index));
    }
    environment.unset(name);
    if (!visible.empty() || (node.real_gpu_variables & bit) != 0) environment.set(name, join(visible, ","));
  }
  // HIP would apply this one on top of ours.
  environment.unset("HIP_VISIBLE_DEVICES");
  // Our numbers are in bus order; CUDA's own put the fastest GPU first.
  if ((node.real_gpu_variables & kCudaVariable) != 0) environment.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  std::vector<int> positions;
  for (const int held : gpus) positions.push_back(node.gpus[held].position);
  environment.unset(list_name);
  set_if(environment, list_name, join(positions, ","));
}

void set_node_variables(Environment& environment, const NodeShare& node, std::size_t cpus, std::size_t gpus,
                        int shards) {
  environment.set("SLURMD_NODENAME", node.node);
  environment.set("SLURM_TOPOLOGY_ADDR", node.node);
  environment.set("SLURM_TOPOLOGY_ADDR_PATTERN", "node");
  environment.set("SLURM_CPUS_ON_NODE", static_cast<int>(cpus));
  environment.unset("SLURM_GPUS_ON_NODE");
  if (gpus > 0) environment.set("SLURM_GPUS_ON_NODE", static_cast<int>(gpus));
  environment.unset("SLURM_SHARDS_ON_NODE");
  if (shards > 0) environment.set("SLURM_SHARDS_ON_NODE", shards);
  environment.set("SLURM_PRIO_PROCESS", 0);
  Strings files;
  for (const HeldGpu& held : node.gpus) {
    // The MIG instances of a card have one file.
    std::string file = fmt::format("{}={}", held.gpu.visible_index, held.gpu.file);
    if (!held.gpu.is_virtual && !contains(files, file)) files.push_back(std::move(file));
  }
  environment.unset(kGpuFilesVariable);
  if (node.real_gpu_variables != 0) environment.set(kGpuFilesVariable, join(files, ","));
  if (!environment.get("TMPDIR")) environment.set("TMPDIR", "/tmp");
}

void set_step_id(Environment& environment, int step) {
  environment.set("SLURM_STEP_ID", step);
  environment.set("SLURM_STEPID", step);
}

}  // namespace

std::string fold_counts(std::span<const int> counts) {
  Strings runs;
  for (auto first = counts.begin(); first != counts.end();) {
    const auto end = std::find_if(first, counts.end(), [&](int count) { return count != *first; });
    runs.push_back(end - first == 1 ? std::to_string(*first) : fmt::format("{}(x{})", *first, end - first));
    first = end;
  }
  return join(runs, ",");
}

void hide_gpus(Environment& environment, std::uint8_t variables) {
  for (const auto& [bit, name] : kGpuVariables) {
    if ((variables & bit) != 0) environment.set(name, "");
  }
}

void forget_enclosing_job(Environment& environment) {
  if (!environment.get("SLURM_JOB_ID")) return;
  std::erase_if(environment.entries, [](std::string_view entry) {
    return !entry.starts_with("PMIX_MCA_") && std::ranges::any_of(kJobVariables, [&](std::string_view start) {
      return entry.starts_with(start);
    });
  });
}

Environment exported(const ExportRule& rule, const Environment& submitter, Environment base) {
  Environment environment = std::move(base);
  if (rule.all) {
    environment = submitter;
  } else {
    for (const std::string& entry : submitter.entries) {
      const auto [name, value] = cut(entry, '=');
      if (name.starts_with("SLURM") || name.starts_with("STOKER_")) environment.set(name, value.value_or(""));
    }
  }
  for (const std::string& entry : rule.entries) {
    const auto [name, given] = cut(entry, '=');
    if (const auto value = given ? given : submitter.get(name)) environment.set(name, *value);
  }
  return environment;
}

void set_identity_variables(Environment& environment, const JobRecord& job) {
  const JobRequest& request = job.request;
  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID"}) environment.set(name, job.id);
  environment.set("SLURM_CLUSTER_NAME", job.cluster);
  environment.set("SLURM_JOB_NAME", request.name);
  environment.set("SLURM_JOB_PARTITION", join(request.partitions, ","));
  environment.set("SLURM_JOB_QOS", request.qos.empty() ? "normal" : request.qos);
  environment.set("SLURM_JOB_UID", job.uid);
  environment.set("SLURM_JOB_GID", job.gid);
  environment.set("SLURM_JOB_USER", user_name(job.uid));
  set_if(environment, "SLURM_JOB_ACCOUNT", request.account);
  if (job.array) set_array_variables(environment, *job.array);
}

void set_job_variables(Environment& environment, const JobRecord& job) {
  const JobRequest& request = job.request;
  const std::string nodes = fold_hostlist(node_names(job.allocation));
  set_identity_variables(environment, job);
  for (const char* name : {"SLURM_JOB_NODELIST", "SLURM_NODELIST"}) environment.set(name, nodes);
  for (const char* name : {"SLURM_JOB_NUM_NODES", "SLURM_NNODES"})
    environment.set(name, std::ssize(job.allocation));
  environment.set("SLURM_NODE_ALIASES", "(null)");
  set_if(environment, "SLURM_JOB_DEPENDENCY", format_dependency_option(request.dependencies));
  set_if(environment, "SLURM_JOB_RESERVATION", request.reservation);
  environment.set("SLURM_SUBMIT_DIR", request.submit_dir);
  environment.set("SLURM_SUBMIT_HOST", request.submit_host);
  environment.set("SLURM_JOB_START_TIME", unix_seconds(*job.started));
  environment.set(
      "SLURM_JOB_END_TIME",
      unix_seconds(*job.started + std::min<Minutes>(*request.time_limit, std::chrono::days{365})));
  environment.set("SLURM_JOB_CPUS_PER_NODE",
                  fold_counts_of(job.allocation, [](const NodeShare& node) { return node.cpus.size(); }));

  // Without a number of tasks, Slurm counts as many as the CPUs could hold.
  const Resources& asked = request.resources;
  const bool tasks_are_set =
      asked.tasks || asked.tasks_per_node || asked.tasks_per_gpu || asked.gpus_per_task;
  environment.set("SLURM_TASKS_PER_NODE", fold_counts_of(job.allocation, [&](const NodeShare& node) {
                    return tasks_are_set ? node.tasks
                                         : std::max(1, static_cast<int>(node.cpus.size()) /
                                                           asked.cpus_per_task.value_or(1));
                  }));
  set_request_variables(environment, job);
  if (job.restarts > 0) environment.set("SLURM_RESTART_COUNT", job.restarts);
  // Open MPI shuns loopback between nodes, and ours may have nothing else.
  if (job.allocation.size() > 1 && !environment.get("OMPI_MCA_btl_tcp_if_include") &&
      !environment.get("OMPI_MCA_btl_tcp_if_exclude")) {
    environment.set("OMPI_MCA_btl_tcp_if_include", "lo");
  }
}

void set_batch_variables(Environment& environment, const JobRecord& job) {
  const NodeShare& node = job.allocation.front();
  set_job_variables(environment, job);
  set_node_variables(environment, node, node.cpus.size(), node.gpus.size(), totals({node}).shards);
  std::vector<int> gpus(node.gpus.size());
  std::iota(gpus.begin(), gpus.end(), 0);
  set_gpu_variables(environment, node, gpus, "SLURM_JOB_GPUS");
  for (const char* name : {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS"})
    environment.set(name, 0);
  set_step_id(environment, kBatchStep);
  environment.set("ENVIRONMENT", "BATCH");
  environment.set("HOSTNAME", node.node);
}

void set_step_variables(Environment& environment, const JobRecord& job, int step, const StepLayout& layout,
                        const Options& options) {
  Strings nodes;
  int tasks = 0;
  for (const StepShare& share : layout) {
    nodes.push_back(job.allocation[share.node].node);
    tasks += static_cast<int>(share.ranks.size());
  }
  const std::string tasks_per_node =
      fold_counts_of(layout, [](const StepShare& share) { return share.ranks.size(); });
  set_step_id(environment, step);
  environment.set("SLURM_STEP_NODELIST", fold_hostlist(nodes));
  environment.set("SLURM_STEP_NUM_NODES", std::ssize(layout));
  environment.set("SLURM_STEP_NUM_TASKS", tasks);
  environment.set("SLURM_STEP_TASKS_PER_NODE", tasks_per_node);
  environment.set("SLURM_LAUNCH_NODE_IPADDR", "127.0.0.1");
  environment.set("SLURM_SRUN_COMM_HOST", "127.0.0.1");
  set_if(environment, "SLURM_CPUS_PER_TASK", options.request.resources.cpus_per_task);
  if (options.preserve_env) return;
  set_task_count(environment, tasks);
  environment.set("SLURM_NNODES", std::ssize(layout));
  environment.set("SLURM_TASKS_PER_NODE", tasks_per_node);
}

void set_task_variables(Environment& environment, const JobRecord& job, const StepLayout& layout,
                        TaskPlace place, std::span<const int> gpus) {
  const StepShare& share = layout[place.share];
  const NodeShare& node = job.allocation[share.node];
  set_node_variables(environment, node, share.cpus.size(), share.gpus.size(), share.shards);
  set_gpu_variables(environment, node, gpus, "SLURM_STEP_GPUS");
  environment.set("SLURM_PROCID", share.ranks[place.local_id]);
  environment.set("SLURM_LOCALID", place.local_id);
  environment.set("SLURM_NODEID", place.share);
  environment.set("SLURM_GTIDS", join(share.ranks, ","));
}

}  // namespace stoker
