#include "backend/shell_step.h"

#include "base/process.h"

namespace stoker {

Strings shell_step(Strings srun, const AskShell& order) {
  const NodeShare& share = *std::ranges::find(order.job.allocation, order.node, &NodeShare::node);
  srun.insert(
      srun.end(),
      {fmt::format("--jobid={}", order.job.id), fmt::format("--job-name={}", kShellStepName), "--overlap",
       "--nodelist=" + order.node, "--nodes=1", "--ntasks=1", "--mpi=none", "--export=ALL", "--quiet"});
  if (!share.gpus.empty())
    srun.insert(srun.end(), {fmt::format("--gpus={}", share.gpus.size()), "--gpu-bind=none"});
  if (order.has_terminal) srun.emplace_back("--pty");
  srun.insert(srun.end(), {own_executable(), "shell", "--inside", "--"});
  srun.insert(srun.end(), order.command.begin(), order.command.end());
  return srun;
}

}  // namespace stoker
