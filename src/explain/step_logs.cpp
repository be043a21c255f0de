#include "explain/step_logs.h"

#include "base/files.h"
#include "slurm/log_names.h"

namespace stoker::explain {
namespace {

// Every task, and every node, of every step. Accounting may not know the steps yet, or their sizes.
std::vector<LogWriter> writers_of(const JobRecord& job, const Strings& all_nodes, std::size_t most) {
  std::vector<LogWriter> writers;
  const auto add = [&](int step, const Strings& nodes, int known_tasks) {
    const int count = static_cast<int>(nodes.size());
    const int tasks = std::max(known_tasks > 0 ? known_tasks : job.requested.tasks, count);
    for (int task = 0; count > 0 && task < tasks && std::cmp_less(task, most); ++task) {
      // In blocks, as srun lays tasks out unless told otherwise.
      const int node = task / ((tasks + count - 1) / count);
      writers.push_back({step, task, node, nodes[node]});
    }
  };
  // The last steps are the likeliest to have failed.
  for (auto step = job.steps.rbegin(); step != job.steps.rend() && writers.size() < most * most; ++step) {
    if (step->id != kBatchStep) add(step->id, step->nodes, step->resources.tasks);
  }
  if (writers.empty()) add(0, all_nodes, 0);
  return writers;
}

}  // namespace

Strings step_log_paths(const JobRecord& job, const Strings& patterns, std::size_t most) {
  const LogPaths own = log_paths(job);
  const Strings nodes = node_names(job.allocation);
  Strings paths;
  for (const LogWriter& writer : writers_of(job, nodes, most)) {
    for (const std::string& pattern : patterns) {
      std::string path = resolve(job.request.work_dir, expand_log_pattern(pattern, job, writer));
      if (paths.size() < most && path != own.output && path != own.error && !contains(paths, path))
        paths.push_back(std::move(path));
    }
  }
  return paths;
}

}  // namespace stoker::explain
