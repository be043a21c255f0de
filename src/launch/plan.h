// What to start where. Pure: Slurm's words come in, and srun's arguments go out.
#pragma once

#include "base/clock.h"
#include "base/result.h"
#include "base/text.h"

namespace stoker {

inline constexpr int kMaxRanksPerNode = 1'024;

struct LaunchRequest {
  Strings command;
  std::optional<int> per_node;  // else one rank for each GPU
  int max_restarts = 0;
  Seconds grace{30};  // from SIGTERM to SIGKILL
  bool torchrun = false;
  Strings container;                    // --container-* flags, for the agents to act on
  std::optional<int> explained_status;  // a rank that exits with it has said why, and is not to blame
};

struct LaunchNode {
  std::string name;
  int gpus = 0;
  int ranks = 0;
  int shards = 0;  // of its one GPU, when that is shared

  bool operator==(const LaunchNode&) const = default;
};

struct LaunchPlan {
  LaunchRequest request;
  std::string job;
  std::vector<LaunchNode> nodes;  // in the order of their ranks
  int restarts = 0;

  int first_rank(int node) const;
  int world_size() const { return first_rank(static_cast<int>(nodes.size())); }
  // How many the node's agent starts itself.
  int processes(int node) const { return request.torchrun ? 1 : nodes[node].ranks; }
};

std::string fold_names(std::span<const LaunchNode> nodes);

// Refuses a command that would start ranks of its own under each of ours.
Result<> check_launchable(const LaunchRequest& request);

// The job's nodes and their GPUs, from `scontrol --details show job`.
Result<std::vector<LaunchNode>> read_job_nodes(std::string_view details, std::string_view job);

// Without --per-node, nodes that have no GPU are left out.
Result<LaunchPlan> plan_launch(LaunchRequest request, std::string job, std::vector<LaunchNode> nodes);

// One task on each of some nodes, holding all that the job has there.
struct AgentStep {
  std::vector<int> nodes;  // positions in the plan
  Strings srun;            // the task's command goes after these words
};

// One step for all the nodes; or one for each, where their GPUs are uneven, which no one request can say.
std::vector<AgentStep> plan_steps(const LaunchPlan& plan);

struct Rendezvous {
  std::string address;
  int port = 0;
};

// What may tell where the first node is.
struct AddressClues {
  std::string preset;       // MASTER_ADDR, as the user had it
  std::string node_record;  // `scontrol show node`
  std::string host;         // what the node calls itself
};

std::string choose_address(const LaunchPlan& plan, const AddressClues& clues);

// What the node's agent runs: the command itself, or torchrun with it.
Strings node_command(const LaunchPlan& plan, int node, const Rendezvous& rendezvous);

}  // namespace stoker
