#include "view/web/run.h"

#include "base/identity.h"
#include "report/figures.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"

namespace stoker::web {

RunFigures RunFigures::of(const JobReport& report) {
  return {report.total_energy, report.carbon.grams, mean_gpu_utilization(report)};
}

Run Run::of(const JobRecord& job, Time now) {
  const Tres size = job.started ? totals(job.allocation) : job.requested;
  Run run{.label = format_job_id(job),
          .address = address_of(job),
          .name = printable(job.request.name),
          .user = printable(user_name(job.uid)),
          .account = printable(job.request.account),
          .state = job.state,
          .started = job.started,
          .ended = job.ended.value_or(now),
          .elapsed = job.elapsed(now),
          .cpus = size.cpus,
          .gpus = size.gpu_count(),
          .shards = size.shards,
          .is_virtual = has_virtual_gpus(job)};
  for (const NodeShare& share : job.allocation) {
    for (const HeldGpu& held : share.gpus) {
      if (held.shards > 0) run.shared_gpus += 1.0 * held.shards / std::max(held.gpu.shards, held.shards);
    }
  }
  run.searched = lower(fmt::format("{} {} {} {} {} {} {}", run.label, run.name, run.user, run.account,
                                   join(job.request.partitions, " "), state_name(job.state),
                                   fold_hostlist(node_names(job.allocation))));
  return run;
}

std::string address_of(const JobRecord& job) {
  const auto task = job.array_task();
  // The engine finds a task by its own id, without the rest of its array.
  if (task && !job.site && job.id != job.named_id()) return std::to_string(job.id);
  return task ? fmt::format("{}_{}", job.named_id(), *task) : std::to_string(job.named_id());
}

bool has_virtual_gpus(const JobRecord& job) {
  return job.rehearsal != 0 || contains(job.allocation, true, &NodeShare::is_virtual);
}

}  // namespace stoker::web
