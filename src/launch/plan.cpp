#include "launch/plan.h"

#include <array>
#include <numeric>

#include "base/files.h"
#include "model/units.h"
#include "slurm/hostlist.h"

namespace stoker {
namespace {

// The value of the first word that begins with `key`.
std::optional<std::string> value_of(std::string_view text, std::string_view key) {
  for (const std::string& word : words(text)) {
    if (word.starts_with(key)) return word.substr(key.size());
  }
  return std::nullopt;
}

// gpu:a100:2(IDX:0,3),gpu:1(IDX:1),nic:1. An index after a comma reads as a resource that is not "gpu".
std::optional<int> count_gres(std::string_view gres, std::string_view prefix) {
  int gpus = 0;
  for (const std::string& item : words(gres, ",")) {
    if (!item.starts_with(prefix)) continue;
    const std::string_view held = std::string_view{item}.substr(0, item.find("(IDX"));
    const auto count = parse_number(held.substr(held.rfind(':') + 1));
    if (!count || *count < 0 || *count > kMaxGpusPerNode) return std::nullopt;
    gpus += *count;
  }
  return gpus;
}

bool is_torchrun(const Strings& command) {
  constexpr std::array kModules{"torch.distributed.run", "torch.distributed.launch"};
  return base_name(command.front()) == "torchrun" ||
         (command.size() > 2 && command[1] == "-m" && contains(kModules, command[2]));
}

bool is_other_launcher(const Strings& command) {
  constexpr std::array kLaunchers{"deepspeed", "mpiexec", "mpirun", "srun"};
  const std::string_view program = base_name(command.front());
  return contains(kLaunchers, program) ||
         (program == "accelerate" && command.size() > 1 && command[1] == "launch");
}

// gpu001-ib and gpu001.example.org name gpu001, and gpu0010 does not.
bool is_name_for(std::string_view address, std::string_view node) {
  return address.starts_with(node) && (address == node || !contains(kDigits, address[node.size()]));
}

AgentStep step_on(const LaunchPlan& plan, int first, int count) {
  const std::string_view name = plan.request.torchrun ? "torchrun" : base_name(plan.request.command.front());
  // Without --cpus-per-task or --mem, a step has all the job's.
  Strings srun{"srun", "--jobid=" + plan.job, fmt::format("--job-name={}", name),
               "--nodelist=" + fold_names(std::span{plan.nodes}.subspan(first, count)),
               fmt::format("--nodes={}", count), fmt::format("--ntasks={}", count), "--ntasks-per-node=1",
               "--overlap",
               // These overrule a site's defaults.
               "--cpu-bind=none", "--kill-on-bad-exit=1", "--wait=0", "--mpi=none", "--export=ALL"};
  // With no word on GPUs, it would repeat the job's request for its one task. Slurm 22.05 refuses more
  // --gpus-per-node than the job's average, and miscounts --gpus over several nodes under --overlap.
  if (const int shards = plan.nodes[first].shards; shards > 0) {
    srun.push_back(fmt::format("--gres=shard:{}", shards));
  } else if (const int gpus = plan.nodes[first].gpus; gpus > 0) {
    srun.push_back(fmt::format("--{}={}", count == 1 ? "gpus" : "gpus-per-node", gpus));
    srun.emplace_back("--gpu-bind=none");
  } else {
    srun.emplace_back("--gres=none");
  }
  std::vector<int> nodes(count);
  std::iota(nodes.begin(), nodes.end(), first);
  return {std::move(nodes), std::move(srun)};
}

}  // namespace

int LaunchPlan::first_rank(int node) const {
  return std::accumulate(nodes.begin(), nodes.begin() + node, 0,
                         [](int sum, const LaunchNode& one) { return sum + one.ranks; });
}

std::string fold_names(std::span<const LaunchNode> nodes) {
  Strings names;
  for (const LaunchNode& node : nodes) names.push_back(node.name);
  return fold_hostlist(names);
}

Result<> check_launchable(const LaunchRequest& request) {
  if (request.per_node == 1 && !request.torchrun) return {};
  if (is_torchrun(request.command)) {
    return fail("torchrun would start ranks of its own under each of launch's")
        .advise("Leave it out: `stoker launch python SCRIPT`, or `stoker launch --torchrun SCRIPT`.")
        .exit_code(kExitMisuse);
  }
  if (is_other_launcher(request.command)) {
    return fail("{} would start ranks of its own under each of launch's", base_name(request.command.front()))
        .advise("Leave it out: `stoker launch python SCRIPT`. To run it once on each node, add --per-node 1.")
        .exit_code(kExitMisuse);
  }
  return {};
}

Result<std::vector<LaunchNode>> read_job_nodes(std::string_view details, std::string_view job) {
  std::vector<LaunchNode> nodes;
  // The id of one of an array's tasks is also the array's, and brings the records of them all.
  bool is_ours = false;
  for (const std::string_view line : split(details, '\n')) {
    if (line.starts_with("JobId=")) is_ours = value_of(line, "JobId=") == job;
    if (!is_ours || !trim(line).starts_with("Nodes=") || !value_of(line, "CPU_IDs=")) continue;
    const std::string gres = value_of(line, "GRES=").value_or("");
    const auto gpus = count_gres(gres, "gpu:");
    const int shards = count_gres(gres, "shard:").value_or(0);
    if (!gpus) return fail("cannot count the GPUs in scontrol's line \"{}\"", trim(line));
    for (std::string& name : TRY(expand_hostlist(*value_of(line, "Nodes="))))
      nodes.push_back({.name = std::move(name), .gpus = shards > 0 ? 1 : *gpus, .shards = shards});
  }
  if (nodes.empty()) {
    return fail("job {} holds no nodes", job)
        .advise("SLURM_JOB_ID names it, but it is not running. `squeue --me` lists the jobs that are.");
  }
  return nodes;
}

Result<LaunchPlan> plan_launch(LaunchRequest request, std::string job, std::vector<LaunchNode> nodes) {
  for (LaunchNode& node : nodes) node.ranks = request.per_node.value_or(node.gpus);
  std::erase_if(nodes, [](const LaunchNode& node) { return node.ranks == 0; });
  if (nodes.empty()) {
    return fail("job {} has no GPUs, and launch starts one process for each", job)
        .advise("Ask for some, as with --gpus-per-node=4, or say how many processes: --per-node N.")
        .exit_code(kExitMisuse);
  }
  return LaunchPlan{std::move(request), std::move(job), std::move(nodes)};
}

std::vector<AgentStep> plan_steps(const LaunchPlan& plan) {
  const int count = static_cast<int>(plan.nodes.size());
  const auto is_like_first = [&](const LaunchNode& node) { return node.gpus == plan.nodes.front().gpus; };
  if (std::ranges::all_of(plan.nodes, is_like_first)) return {step_on(plan, 0, count)};
  std::vector<AgentStep> steps(count);
  for (int node = 0; node < count; ++node) steps[node] = step_on(plan, node, 1);
  return steps;
}

std::string choose_address(const LaunchPlan& plan, const AddressClues& clues) {
  const std::string& name = plan.nodes.front().name;
  if (is_name_for(clues.preset, name)) return clues.preset;
  if (plan.nodes.size() == 1) return "127.0.0.1";  // a laptop's name may not resolve
  // A node's name in Slurm need not be its host's, nor resolve at all.
  const std::string address = value_of(clues.node_record, "NodeAddr=").value_or(name);
  return address == name ? clues.host : address;
}

Strings node_command(const LaunchPlan& plan, int node, const Rendezvous& rendezvous) {
  const Strings& command = plan.request.command;
  if (!plan.request.torchrun) return command;
  // The static rendezvous keeps the nodes' order, and has no host to guess as c10d has.
  Strings words{"torchrun",
                "--rdzv_backend=static",
                "--rdzv_id=" + plan.job,
                fmt::format("--nnodes={}", plan.nodes.size()),
                fmt::format("--node_rank={}", node),
                fmt::format("--nproc_per_node={}", plan.nodes[node].ranks),
                "--master_addr=" + rendezvous.address,
                fmt::format("--master_port={}", rendezvous.port)};
  if (!command.front().ends_with(".py") && !command.front().starts_with('-'))
    words.emplace_back("--no_python");
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

}  // namespace stoker
