#include "launch/environments.h"

#include <array>
#include <numeric>

#include "slurm/container_options.h"
#include "slurm/hostlist.h"
#include "slurm/variables.h"

namespace stoker {
namespace {

constexpr std::string_view kPacked = "STOKER_LAUNCH_";
constexpr std::string_view kHidden = "STOKER_LAUNCH_HIDDEN_";
constexpr std::string_view kSettings = "STOKER_LAUNCH_SETTINGS";
constexpr std::string_view kNodes = "STOKER_LAUNCH_NODES";

// Not as srun's arguments, among which a lone ":" would begin another job component.
std::string word_variable(std::size_t position) { return fmt::format("{}WORD_{}", kPacked, position); }

std::string flag_variable(std::size_t position) { return fmt::format("{}CONTAINER_{}", kPacked, position); }

bool could_steer_srun(std::string_view entry) {
  constexpr std::array kNeeded{
      "SLURM_CONF=", "SLURM_CONF_SERVER=", "SLURM_JWT=", "SLURM_JOB_ID=", "SLURM_NETWORK=", "SLURM_SPANK_"};
  return (entry.starts_with("SLURM_") || entry.starts_with("SRUN_")) &&
         std::ranges::none_of(kNeeded, [&](std::string_view start) { return entry.starts_with(start); });
}

// srun fills these in from its own step when it does not find them.
bool describes_job(std::string_view name) {
  return name.starts_with("SLURM_JOB_") || name == "SLURM_NODELIST";
}

// "4 4 gpu[001-002]": GPUs, ranks and names, for each run of like nodes.
std::string fold_nodes(std::span<const LaunchNode> nodes) {
  Strings runs;
  for (auto first = nodes.begin(); first != nodes.end();) {
    const auto end = std::find_if(first, nodes.end(), [&](const LaunchNode& node) {
      return node.gpus != first->gpus || node.ranks != first->ranks;
    });
    runs.push_back(fmt::format("{} {} {}", first->gpus, first->ranks, fold_names({first, end})));
    first = end;
  }
  return join(runs, " ");
}

Result<LaunchPlan> unpack_plan(const Environment& environment) {
  const auto number = [](const std::string& word) { return parse_number(word).value_or(0); };
  LaunchPlan plan;
  Strings& command = plan.request.command;
  while (const auto word = environment.get(word_variable(command.size()))) command.emplace_back(*word);
  Strings& container = plan.request.container;
  while (const auto flag = environment.get(flag_variable(container.size()))) container.emplace_back(*flag);
  const Strings settings = words(environment.get(kSettings).value_or(""));
  if (settings.size() != 5 || command.empty())
    return fail("--agent is for the tasks that launch itself starts").exit_code(kExitMisuse);
  plan.job = settings[0];
  plan.restarts = number(settings[1]);
  plan.request.max_restarts = number(settings[2]);
  plan.request.grace = Seconds{number(settings[3])};
  plan.request.torchrun = number(settings[4]) != 0;
  const Strings runs = words(environment.get(kNodes).value_or(""));
  for (std::size_t i = 0; i + 2 < runs.size(); i += 3) {
    for (std::string& name : TRY(expand_hostlist(runs[i + 2])))
      plan.nodes.push_back({std::move(name), number(runs[i]), number(runs[i + 1])});
  }
  return plan;
}

void set_unless_given(Environment& environment, std::string_view name, int value) {
  if (environment.get(name).value_or("").empty()) environment.set(name, value);
}

// As if srun had started each process as a task: Lightning, JAX and submitit take their ranks from these.
void set_task_identity(Environment& environment, const LaunchPlan& plan, int node, int process) {
  std::vector<int> counts(plan.nodes.size());
  for (int i = 0; i < std::ssize(counts); ++i) counts[i] = plan.processes(i);
  std::vector<int> on_node(counts[node]);
  std::iota(on_node.begin(), on_node.end(), std::accumulate(counts.begin(), counts.begin() + node, 0));
  environment.set("SLURM_PROCID", on_node[process]);
  environment.set("SLURM_LOCALID", process);
  environment.set("SLURM_NODEID", node);
  environment.set("SLURM_GTIDS", join(on_node, ","));
  environment.set("SLURM_NTASKS_PER_NODE", counts[node]);
  environment.set("SLURM_STEP_NODELIST", fold_names(plan.nodes));
  for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS"})
    environment.set(name, std::accumulate(counts.begin(), counts.end(), 0));
  for (const char* name : {"SLURM_NNODES", "SLURM_STEP_NUM_NODES"}) environment.set(name, std::ssize(counts));
  for (const char* name : {"SLURM_TASKS_PER_NODE", "SLURM_STEP_TASKS_PER_NODE"})
    environment.set(name, fold_counts(counts));
}

void set_rank_identity(Environment& environment, const LaunchPlan& plan, int node, int local_rank) {
  for (const char* name : {"RANK", "ROLE_RANK"}) environment.set(name, plan.first_rank(node) + local_rank);
  for (const char* name : {"WORLD_SIZE", "ROLE_WORLD_SIZE"}) environment.set(name, plan.world_size());
  environment.set("LOCAL_RANK", local_rank);
  environment.set("LOCAL_WORLD_SIZE", plan.nodes[node].ranks);
  environment.set("ROLE_NAME", "default");
  environment.set("TORCHELASTIC_RUN_ID", plan.job);
  environment.set("TORCHELASTIC_RESTART_COUNT", plan.restarts);
  environment.set("TORCHELASTIC_MAX_RESTARTS", plan.request.max_restarts);
  // With it, rank 0 would leave the listening to a torchrun that is not there.
  environment.unset("TORCHELASTIC_USE_AGENT_STORE");
}

}  // namespace

std::optional<std::string> step_with_siblings(const Environment& environment) {
  const auto number = [&](std::string_view name) { return parse_number(environment.get(name).value_or("")); };
  // The ids of the batch script and of salloc's shell are negative, or too large for an int.
  const int step = number("SLURM_STEP_ID").value_or(-1);
  if (step < 0 || number("SLURM_STEP_NUM_TASKS").value_or(1) == 1) return std::nullopt;
  if (environment.get("SLURM_PTY_PORT") && number("SLURM_PROCID") == 0) return std::nullopt;
  return fmt::format("{}.{}", environment.get("SLURM_JOB_ID").value_or(""), step);
}

Environment pack_for_agents(const LaunchPlan& plan, const Environment& own) {
  Environment packed;
  for (const std::string& entry : own.entries)
    packed.entries.push_back(could_steer_srun(entry) ? std::string{kHidden} + entry : entry);
  const LaunchRequest& request = plan.request;
  packed.set(kSettings, fmt::format("{} {} {} {} {:d}", plan.job, plan.restarts, request.max_restarts,
                                    request.grace.count(), request.torchrun));
  packed.set(kNodes, fold_nodes(plan.nodes));
  for (std::size_t i = 0; i < request.command.size(); ++i) packed.set(word_variable(i), request.command[i]);
  for (std::size_t i = 0; i < request.container.size(); ++i)
    packed.set(flag_variable(i), request.container[i]);
  forget_container(packed);
  return packed;
}

Result<Briefing> unpack_briefing(const Environment& of_step) {
  LaunchPlan plan = TRY(unpack_plan(of_step));
  const std::string_view name = of_step.get("SLURMD_NODENAME").value_or("");
  const auto node = std::ranges::find(plan.nodes, name, &LaunchNode::name) - plan.nodes.begin();
  if (node == std::ssize(plan.nodes))
    return fail("srun started an agent on \"{}\", which is not among {}", name, fold_names(plan.nodes));

  Environment environment = of_step;
  std::erase_if(environment.entries, [](std::string_view entry) { return entry.starts_with(kPacked); });
  for (const std::string_view entry : of_step.entries) {
    if (!entry.starts_with(kHidden)) continue;
    const auto [hidden, value] = cut(entry.substr(kHidden.size()), '=');
    if (describes_job(hidden) || !environment.get(hidden)) environment.set(hidden, value.value_or(""));
  }
  return Briefing{std::move(plan), static_cast<int>(node), std::move(environment)};
}

Environment process_environment(const Briefing& briefing, const Rendezvous& rendezvous, int process) {
  const LaunchPlan& plan = briefing.plan;
  Environment environment = briefing.environment;
  set_task_identity(environment, plan, briefing.node, process);
  if (!plan.request.torchrun) set_rank_identity(environment, plan, briefing.node, process);
  environment.set("MASTER_ADDR", rendezvous.address);
  environment.set("MASTER_PORT", rendezvous.port);
  for (const char* name : {"GROUP_RANK", "NODE_RANK"}) environment.set(name, briefing.node);
  environment.set("GROUP_WORLD_SIZE", std::ssize(plan.nodes));

  const int cpus = parse_number(environment.get("SLURM_CPUS_ON_NODE").value_or("")).value_or(1);
  const int cpus_per_rank = std::max(1, cpus / plan.nodes[briefing.node].ranks);
  // Scripts size their data loaders by it.
  environment.set("SLURM_CPUS_PER_TASK", cpus_per_rank);
  set_unless_given(environment, "OMP_NUM_THREADS", cpus_per_rank);
  set_unless_given(environment, "TORCH_NCCL_ASYNC_ERROR_HANDLING", 1);
  set_unless_given(environment, "PYTHONUNBUFFERED", 1);
  return environment;
}

}  // namespace stoker
