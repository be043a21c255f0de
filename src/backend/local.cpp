#include "backend/local.h"

#include <sys/stat.h>

#include "base/files.h"
#include "engine/cluster_source.h"
#include "keeper/virtual_nodes.h"
#include "meter/recording_file.h"
#include "model/sizes.h"
#include "sched/admission.h"
#include "sched/rehearsal.h"
#include "slurm/log_names.h"

namespace stoker {
namespace {

MiB machine_memory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / kBytesPerMiB; }

Result<Cluster> stage_for(const JobRequest& request, const Rehearsal& rehearsal) {
  if (rehearsal.cluster_folder) return load_virtual_cluster(*rehearsal.cluster_folder);
  return shape_cluster(request, machine_memory(),
                       make_namespaces("/etc/hosts", {}) ? NodeNaming::Names : NodeNaming::Addresses);
}

std::string describe_stage(const Cluster& cluster) {
  constexpr std::string_view kVirtualGpus = " The GPUs are virtual, so CUDA and ROCm calls will fail.";
  const bool has_gpus =
      std::ranges::any_of(cluster.nodes, [](const Node& node) { return !node.gpus.empty(); });
  if (cluster.is_configured())
    return fmt::format("rehearsing on a virtual copy of cluster {}.{}", cluster.name,
                       has_gpus ? kVirtualGpus : "");
  const Node& node = cluster.nodes.front();
  const std::string gpus =
      has_gpus ? ", " + counted(std::ssize(node.gpus), trim(node.gpus.front().type + " GPU")) : "";
  return fmt::format("rehearsing on {} with {}{} and {}{}.{}",
                     counted(std::ssize(cluster.nodes), "virtual node"), counted(node.cpus, "CPU"), gpus,
                     human_memory(node.memory), cluster.nodes.size() > 1 ? " each" : "",
                     has_gpus ? kVirtualGpus : "");
}

// Showing such a log would feed it to itself.
bool is_own_output(const struct stat& file) {
  return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int fd) {
    struct stat own {};
    return fstat(fd, &own) == 0 && own.st_dev == file.st_dev && own.st_ino == file.st_ino;
  });
}

bool fits(const Result<Cluster>& cluster, const JobRequest& request) {
  if (!cluster) return false;
  const auto admission = admit(*cluster, take_inventory(*cluster), request);
  return admission && !admission->wants.empty();
}

}  // namespace

Result<Accepted> LocalBackend::submit(Submission submission, const std::optional<Rehearsal>& rehearsal) {
  const JobRequest request = submission.request;
  Accepted accepted;
  Submit order{.submission = std::move(submission), .if_hopeless = IfHopeless::Refuse};
  if (rehearsal) {
    order.rehearse_on = TRY(stage_for(request, *rehearsal));
    accepted.remarks.push_back(describe_stage(*order.rehearse_on));
  }
  auto submitted = engine_.submit(std::move(order));
  if (!submitted) {
    const auto own = rehearsal ? std::nullopt : std::optional{describe_cluster()};
    const bool rehearsal_would_do =
        own && *own && !fits((*own)->cluster, request) &&
        fits(shape_cluster(request, machine_memory(), NodeNaming::Names), request);
    if (!rehearsal_would_do) return Failure{submitted.error()};
    return Failure{submitted.error()}.advise(
        "To try the script on virtual nodes of the size that it asks for, add --rehearse.");
  }
  accepted.id = submitted->id;
  for (const std::string& warning : submitted->warnings) accepted.remarks.push_back("warning: " + warning);
  return accepted;
}

Result<> LocalBackend::cancel(const JobSelector& job) {
  Verdicts verdicts = TRY(engine_.ask(ControlJobs{JobAction::Cancel, {job}}));
  if (verdicts.errors.at(0)) return Failure{*std::move(verdicts.errors[0])};
  return {};
}

Result<std::vector<JobRecord>> LocalBackend::find(JobId id) {
  return TRY(engine_.ask(ListHistory{.ids = {id}})).jobs;
}

Result<std::vector<JobRecord>> LocalBackend::recent(std::optional<int> finished) {
  return TRY(engine_.ask(ListHistory{.newest = finished})).jobs;
}

Result<std::vector<JobRecord>> LocalBackend::runs_since(Time time) {
  std::vector<JobRecord> runs = TRY(engine_.ask(ListHistory{.since = time, .with_earlier_runs = true})).jobs;
  std::erase_if(runs, [](const JobRecord& job) { return !job.started; });
  std::ranges::sort(runs, {}, [](const JobRecord& job) { return std::pair{job.started, job.id}; });
  return runs;
}

Result<bool> LocalBackend::await_change(JobId id, Steady::time_point deadline, int interrupt) {
  if (std::exchange(watched_, id) != id) {
    phase_ = TRY(watcher_.watch({id}));
    return true;
  }
  const Phase phase = TRY(watcher_.await_change(deadline, interrupt));
  return std::exchange(phase_, phase) != phase;
}

Result<LogPiece> LocalBackend::read_log(const JobRecord& job, LogStream stream,
                                        std::optional<std::int64_t> offset) {
  LogPiece piece;
  // Until the batch step is there, a file of that name is some other job's.
  if (job.steps.empty() || job.steps.front().id != kBatchStep) return piece;
  const LogPaths paths = log_paths(job);
  const bool is_output = stream == LogStream::Output;
  if (!is_output && paths.error == paths.output) return piece;
  const Fd file = TRY(open_file(is_output ? paths.output : paths.error, O_RDONLY | O_NONBLOCK));
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || is_own_output(status)) return piece;

  piece.next = offset.value_or(is_output ? job.steps.front().output_offset : job.steps.front().error_offset);
  // `echo failed >/dev/stderr` in a script empties its log first.
  if (piece.next > status.st_size) piece.next = 0;
  lseek(file.get(), piece.next, SEEK_SET);
  if (read_some(file.get(), piece.bytes) < 0) return fail_errno("cannot read the log of job {}", job.id);
  piece.next += std::ssize(piece.bytes);
  piece.was_written_since = job.ended && status.st_mtime > unix_seconds(*job.ended) + 1;
  return piece;
}

Result<std::string> LocalBackend::read_recording(const JobRecord& job, const std::string& node,
                                                 std::int64_t offset) {
  const std::string path =
      resolve(engine_.home().recording(job.id, job.restarts), node + std::string{kRecordingSuffix});
  std::string piece;
  if (!exists(path)) return piece;
  const Fd file = TRY(open_file(path, O_RDONLY));
  lseek(file.get(), offset, SEEK_SET);
  if (read_some(file.get(), piece) < 0) return fail_errno("cannot read {}", path);
  return piece;
}

}  // namespace stoker
