#include "check/job_variables.h"

#include <array>

namespace stoker::checking {
namespace {

using namespace shell;

struct Known {
  std::string_view name;
  Traits traits = 0;
  std::optional<Range> range;
};

constexpr Range kJobIds{1, 67'108'863};

constexpr auto kKnown = std::to_array<Known>({
    {"SLURM_JOB_ID", kJobId, kJobIds},
    {"SLURM_JOBID", kJobId, kJobIds},
    {"SLURM_JOB_NODELIST", kNodeName},
    {"SLURM_NODELIST", kNodeName},
    {"SLURM_SUBMIT_DIR"},
    {"SLURM_JOB_NAME"},
    {"SLURM_JOB_PARTITION"},
    {"SLURM_CPUS_ON_NODE"},
    {"SLURMD_NODENAME", kHostName | kPerTask},
    {"HOSTNAME", kHostName | kPerTask},
    {"RANDOM", kPerTask, Range{0, 32'767}},
    {"$", kPerTask},
    {"HOME"},
    {"USER"},
    {"PWD"},
    // The names that sites give a job's folder on the node's disk.
    {"SLURM_TMPDIR", kNodeLocal},
    {"LOCAL_SCRATCH", kNodeLocal},
    {"LOCALSCRATCH", kNodeLocal},
    {"L_SCRATCH", kNodeLocal},
    {"LSCRATCH", kNodeLocal},
});

class Lookup {
 public:
  Lookup(const Job& job, const Shape* step, std::string_view name, Span use)
      : job_(job), step_(step), shape_(step != nullptr ? *step : job.shape), name_(name), source_{use} {}

  Value find() {
    if (const auto* known = std::ranges::find(kKnown, name_, &Known::name); known != kKnown.end()) {
      source_.variable = known->name;
      source_.range = known->range;
      return unknown(kPresent | (step_ != nullptr ? known->traits : known->traits & ~kPerTask));
    }
    if (is({"SLURM_PROCID", "SLURM_NODEID", "SLURM_LOCALID"}))
      return step_ != nullptr ? unknown(kTaskRank | kPresent) : text("0", kBatchRank);
    if (is({"SLURM_NNODES", "SLURM_JOB_NUM_NODES"})) return count(shape_.nodes);
    if (is({"ROCR_VISIBLE_DEVICES", "TMPDIR"})) return unknown(kFromSite);
    return job_.is_unknown || !job_.doubts.empty() ? unknown(0) : find_requested();
  }

 private:
  Value find_requested() {
    const Resources& asked = job_.asked();
    const bool has_tasks = asked.tasks || asked.tasks_per_node || step_ != nullptr;
    if (is({"SLURM_NTASKS", "SLURM_NPROCS"}))
      return has_tasks ? count(shape_.tasks)
                       : unknown(asked.tasks_per_gpu || asked.gpus_per_task ? 0 : kUnset);
    if (is({"SLURM_TASKS_PER_NODE"})) return has_tasks ? repeated(shape_.tasks_per_node) : unknown(kPresent);
    if (is({"SLURM_JOB_CPUS_PER_NODE"})) return repeated(std::nullopt);
    if (is({"SLURM_GPUS_ON_NODE"}) && shape_.has_gpus)
      return count(job_.has_whole_nodes || step_ != nullptr ? std::nullopt : shape_.gpus_per_node);
    // srun sets these for the options that it was given itself.
    const auto requested = [&](std::optional<int> value) {
      return step_ != nullptr ? unknown(value ? kPresent : 0) : value ? count(value) : unknown(kUnset);
    };
    if (is({"SLURM_CPUS_PER_TASK"})) return requested(asked.cpus_per_task);
    if (is({"SLURM_CPUS_PER_GPU"})) return requested(asked.cpus_per_gpu);
    if (is({"SLURM_NTASKS_PER_NODE"})) return requested(asked.tasks_per_node);
    if (is({"SLURM_GPUS_PER_NODE"}))
      return gpus(job_.has("gpus-per-node") ? asked.gpus_per_node : std::nullopt);
    if (is({"SLURM_GPUS_PER_TASK"})) return gpus(asked.gpus_per_task);
    if (is({"SLURM_GPUS"})) return gpus(asked.gpus);
    return unknown(0);
  }

  // Keeps the name, which must outlive the script's text.
  bool is(std::initializer_list<std::string_view> names) {
    const auto* same = std::ranges::find(names, name_);
    if (same != names.end()) source_.variable = *same;
    return same != names.end();
  }

  Value text(std::string content, int traits) {
    source_.traits = static_cast<Traits>(traits);
    return {std::move(content), source_};
  }
  Value unknown(int traits) { return text({kUnknown}, traits); }
  Value count(std::optional<int> number) {
    return number ? text(std::to_string(*number), 0) : unknown(kPresent);
  }

  Value repeated(std::optional<int> each) {
    if (shape_.nodes <= 1) return count(shape_.nodes ? each : std::nullopt);
    return text(fmt::format("{}(x{})", count(each).text(), *shape_.nodes), kSlurmCount);
  }

  Value gpus(const std::optional<GpuCount>& asked) {
    // With no GPU in the header, they may all come on the command line.
    if (!asked) return unknown(step_ == nullptr && (shape_.has_gpus || job_.is_complete) ? kUnset : 0);
    if (asked->type.empty()) return text(std::to_string(asked->count), kMayBeTyped);
    return text(fmt::format("{}:{}", asked->type, asked->count), kSlurmCount);
  }

  const Job& job_;
  const Shape* step_;
  const Shape& shape_;
  std::string_view name_;
  Source source_;
};

}  // namespace

Value job_variable(const Job& job, const Shape* step, std::string_view name, Span use) {
  return Lookup{job, step, name, use}.find();
}

}  // namespace stoker::checking
