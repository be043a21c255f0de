// A step is what one srun starts inside a job.
#pragma once

#include "model/resources.h"

namespace stoker {

// How ranks are dealt to nodes.
struct Distribution {
  enum class Kind { Block, Cyclic, Plane, Arbitrary };
  Kind kind = Kind::Block;
  int plane = 1;
  bool pack = false;  // fill each node before the next, rather than spread evenly
};

struct StepRequest {
  std::string name;
  Resources resources;
  Distribution distribution;
  bool exact = false;    // only the CPUs that the tasks need, not all the job's on those nodes
  bool overlap = false;  // shares with other steps, and so never waits
  bool without_gpus = false;
  int first_node = 0;
  std::optional<Minutes> time_limit;
  std::string submit_line;
};

// A step's part of one of its job's nodes.
struct StepShare {
  int node = 0;  // position in the job's Allocation
  std::vector<int> ranks;
  std::vector<int> cpus;  // positions in NodeShare::cpus
  std::vector<int> gpus;  // positions in NodeShare::gpus
  MiB memory = 0;
  int shards = 0;  // of the one GPU, in a job that has shards
};

using StepLayout = std::vector<StepShare>;

// Where one rank runs.
struct TaskPlace {
  int share = 0;  // position in the StepLayout
  int local_id = 0;
};

// By rank.
std::vector<TaskPlace> task_places(const StepLayout& layout);

}  // namespace stoker
