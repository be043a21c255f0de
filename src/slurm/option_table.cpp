#include "slurm/option_table.h"

#include <array>

#include "slurm/option_values.h"

namespace stoker {
namespace {

namespace read = option_values;

constexpr std::uint8_t kAll = kSbatch | kSrun | kSalloc;
constexpr std::uint8_t kSbatchSrun = kSbatch | kSrun;
constexpr std::uint8_t kSrunSalloc = kSrun | kSalloc;

// A member pointer's class tells where in Options the field lives.
template <class T>
T& field(Options& options, T Options::*member) {
  return options.*member;
}
template <class T>
T& field(Options& options, T JobRequest::*member) {
  return options.request.*member;
}
template <class T>
T& field(Options& options, T Resources::*member) {
  return options.request.resources.*member;
}

template <auto Member, auto Read>
Result<> store(const OptionValue& value) {
  field(value.options, Member) = TRY(Read(value));
  return {};
}

template <auto Member, bool On = true>
Result<> turn(const OptionValue& value) {
  field(value.options, Member) = On;
  return {};
}

Result<std::string> as_text(const OptionValue& value) { return std::string{value.text}; }
Result<Strings> as_list(const OptionValue& value) { return words(value.text, ","); }
Result<int> as_positive(const OptionValue& value) { return read::count(value, 1); }
Result<int> as_natural(const OptionValue& value) { return read::count(value, 0); }
Result<Seconds> as_seconds(const OptionValue& value) { return Seconds{TRY(as_natural(value))}; }

template <auto Member>
constexpr auto kText = store<Member, as_text>;
template <auto Member>
constexpr auto kCount = store<Member, as_positive>;

constexpr Option ignored(Flag flag, std::uint8_t commands, std::string_view handed_on_as = {}) {
  return {flag, commands, {}, nullptr, Support::NoMeaning, handed_on_as};
}
constexpr Option refused(Flag flag, std::uint8_t commands) {
  return {flag, commands, {}, nullptr, Support::Refused};
}
constexpr Option handed_on(std::string_view variable, Option option) {
  option.handed_on_as = variable;
  return option;
}

using J = JobRequest;
using O = Options;
using R = Resources;

constexpr std::string_view kNoContainers = "it is for Slurm's own OCI runtime; use --container-image";

// clang-format off
constexpr auto kOptions = std::to_array<Option>({
  // Who and where
  {{"job-name", 'J', "NAME", "name of the job"}, kAll, "SBATCH_JOB_NAME SLURM_JOB_NAME", kText<&J::name>},
  {{"partition", 'p', "NAMES", "partitions that it may run in"}, kAll, "*_PARTITION", store<&J::partitions, as_list>},
  {{"account", 'A', "NAME", "account to record"}, kAll, "*_ACCOUNT", kText<&J::account>},
  {{"qos", 'q', "NAME", "quality of service to record"}, kAll, "*_QOS", kText<&J::qos>},
  {{"comment", 0, "TEXT", "free text to record"}, kAll, "", kText<&J::comment>},
  {{"wckey", 0, "KEY", "workload key to record"}, kAll, "*_WCKEY", kText<&J::wckey>},
  {{"reservation", 0, "NAME", "run in what is reserved under that name"}, kAll, "*_RESERVATION", kText<&J::reservation>},
  {{"licenses", 'L', "NAMES", "licences; checked by name, not counted"}, kAll, "", kText<&J::licenses>},

  // Nodes, tasks and CPUs
  {{"nodes", 'N', "MIN[-MAX]", "number of nodes"}, kAll, "SLURM_NNODES SLURM_JOB_NUM_NODES", read::nodes},
  {{"use-min-nodes", 0, "", "take the low end of a range of nodes"}, kAll, "*_USE_MIN_NODES", turn<&O::use_min_nodes>},
  {{"ntasks", 'n', "N", "number of tasks"}, kAll, "SLURM_NPROCS SLURM_NTASKS", kCount<&R::tasks>},
  {{"ntasks-per-node", 0, "N", "tasks on each node"}, kAll, "SLURM_NTASKS_PER_NODE", kCount<&R::tasks_per_node>},
  {{"tasks-per-node", 0, "N", "old name of --ntasks-per-node"}, kAll, "", kCount<&R::tasks_per_node>},
  {{"ntasks-per-socket", 0, "N", "most tasks on each socket"}, kAll, "SLURM_NTASKS_PER_SOCKET", kCount<&R::tasks_per_socket>},
  {{"ntasks-per-core", 0, "N", "most tasks on each core"}, kAll, "SLURM_NTASKS_PER_CORE", kCount<&R::tasks_per_core>},
  {{"ntasks-per-gpu", 0, "N", "tasks for each GPU"}, kAll, "SLURM_NTASKS_PER_GPU", kCount<&R::tasks_per_gpu>},
  {{"cpus-per-task", 'c', "N", "CPUs for each task"}, kAll, "SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK", kCount<&R::cpus_per_task>},
  {{"cpus-per-gpu", 0, "N", "CPUs for each GPU"}, kAll, "*_CPUS_PER_GPU", kCount<&R::cpus_per_gpu>},
  {{"tres-per-task", 0, "LIST", "cpu=N and gres/gpu=N for each task"}, kAll, "", read::tres_per_task},
  {{"mincpus", 0, "N", "least CPUs on each node"}, kAll, "", kCount<&R::min_cpus_per_node>},
  {{"sockets-per-node", 0, "N", "only nodes with so many sockets"}, kAll, "", kCount<&R::sockets_per_node>},
  {{"cores-per-socket", 0, "N", "only nodes with so many cores a socket"}, kAll, "", kCount<&R::cores_per_socket>},
  {{"threads-per-core", 0, "N", "use so many threads of each core"}, kAll, "*_THREADS_PER_CORE", kCount<&R::threads_per_core>},
  {{"extra-node-info", 'B', "S[:C[:T]]", "the last three in one"}, kAll, "", read::extra_node_info},
  handed_on("SLURM_HINT", {{"hint", 0, "HINT", "nomultithread: a whole core for each CPU"}, kAll, "*_HINT", read::hint}),
  {{"exclusive", 0, "[user|mcs]", "all CPUs and GPUs of each node; in a step, as --exact"}, kAll, "*_EXCLUSIVE", read::exclusive},
  {{"overcommit", 'O', "", "allow more tasks than CPUs"}, kAll, "*_OVERCOMMIT", turn<&R::overcommit>},
  {{"constraint", 'C', "EXPR", "features that the nodes must have"}, kAll, "*_CONSTRAINT", kText<&R::constraint>},
  {{"prefer", 0, "EXPR", "features to try first"}, kAll, "", kText<&R::preference>},
  {{"nodelist", 'w', "HOSTS", "nodes that must be included"}, kAll, "", store<&R::required_nodes, read::hosts>},
  {{"nodefile", 'F', "FILE", "the same, from a file"}, kAll, "SLURM_HOSTFILE", store<&R::required_nodes, read::hosts>},
  {{"exclude", 'x', "HOSTS", "nodes to stay off"}, kAll, "", store<&R::excluded_nodes, read::hosts>},

  // GPUs and memory
  {{"gres", 0, "gpu[:TYPE][:N]", "GPUs, shard:N or other resources on each node"}, kAll, "*_GRES SLURM_STEP_GRES", read::gres},
  {{"gpus", 'G', "[TYPE:]N", "GPUs in all"}, kAll, "*_GPUS", store<&R::gpus, read::gpu_count>},
  {{"gpus-per-node", 0, "[TYPE:]N", "GPUs on each node"}, kAll, "*_GPUS_PER_NODE", read::gpus_per_node},
  {{"gpus-per-socket", 0, "[TYPE:]N", "GPUs for each of --sockets-per-node"}, kAll, "", store<&R::gpus_per_socket, read::gpu_count>},
  {{"gpus-per-task", 0, "[TYPE:]N", "GPUs for each task, bound to it"}, kAll, "*_GPUS_PER_TASK", store<&R::gpus_per_task, read::gpu_count>},
  {{"mem", 0, "SIZE", "memory on each node; 0 for all of it"}, kAll, "*_MEM_PER_NODE", store<&R::memory_per_node, read::size>},
  {{"mem-per-cpu", 0, "SIZE", "memory for each CPU"}, kAll, "*_MEM_PER_CPU", store<&R::memory_per_cpu, read::size>},
  {{"mem-per-gpu", 0, "SIZE", "memory for each GPU"}, kAll, "*_MEM_PER_GPU", store<&R::memory_per_gpu, read::size>},
  {{"tmp", 0, "SIZE", "only nodes with so much temporary disk"}, kAll, "", store<&R::tmp_disk, read::size>},

  // When
  {{"time", 't', "TIME", "time limit"}, kAll, "*_TIMELIMIT", store<&J::time_limit, read::duration>},
  {{"time-min", 0, "TIME", "a shorter limit to accept where the partition allows no more"}, kAll, "", store<&J::min_time, read::duration>},
  {{"begin", 'b', "DATE", "start no sooner"}, kAll, "", store<&J::begin, read::date>},
  {{"deadline", 0, "DATE", "give up if it cannot end by then"}, kAll, "", store<&J::deadline, read::date>},
  {{"hold", 'H', "", "wait for scontrol release"}, kAll, "", turn<&J::hold>},
  {{"nice", 0, "[N]", "go behind jobs with a lower number"}, kAll, "", read::nice},
  {{"dependency", 'd', "LIST", "wait for other jobs, as in afterok:12"}, kAll, "SLURM_DEPENDENCY", read::dependency},
  {{"kill-on-invalid-dep", 0, "yes|no", "cancel when a dependency can never be met"}, kSbatch, "", store<&J::kill_on_invalid_dependency, read::yes_or_no>},
  {{"array", 'a', "INDICES", "one job for each index, as in 0-99%4"}, kSbatch, "SBATCH_ARRAY_INX", read::array},
  {{"requeue", 0, "", "allow scontrol requeue"}, kSbatch, "SBATCH_REQUEUE", turn<&J::requeue>},
  {{"no-requeue", 0, "", "forbid it"}, kSbatch, "SBATCH_NO_REQUEUE", turn<&J::requeue, false>},
  {{"signal", 0, "[B:]SIG[@SECONDS]", "warn the job before its time limit"}, kAll, "*_SIGNAL", read::warning_signal},
  {{"immediate", 'I', "[SECONDS]", "give up rather than wait longer"}, kSrunSalloc, "*_IMMEDIATE", read::immediate},
  handed_on("SLURM_ACCTG_FREQ", {{"acctg-freq", 0, "[KIND=]SECONDS", "time between the job's samples"}, kAll, "*_ACCTG_FREQ", read::sample_interval}),
  handed_on("SLURM_PROFILE", {{"profile", 0, "KINDS", "sample the job every second"}, kAll, "*_PROFILE", read::profile}),
  {{"mail-type", 0, "EVENTS", "events to report through MailProg"}, kAll, "", read::mail_type},
  {{"mail-user", 0, "ADDRESS", "whom to report them to"}, kAll, "", kText<&J::mail_user>},

  // Files and environment
  {{"chdir", 'D', "DIR", "working folder"}, kAll, "SLURM_WORKING_DIR SLURM_REMOTE_CWD", kText<&J::work_dir>},
  {{"output", 'o', "PATTERN", "file for standard output"}, kSbatchSrun, "SBATCH_OUTPUT SLURM_STDOUTMODE SRUN_OUTPUT", kText<&J::output>},
  {{"error", 'e', "PATTERN", "file for standard error"}, kSbatchSrun, "SBATCH_ERROR SLURM_STDERRMODE SRUN_ERROR", kText<&J::error>},
  {{"input", 'i', "PATTERN", "file for standard input; in srun also all, none or a rank"}, kSbatchSrun, "SBATCH_INPUT SLURM_STDINMODE SRUN_INPUT", kText<&J::input>},
  handed_on("SLURM_OPEN_MODE", {{"open-mode", 0, "append|truncate", "how to open those files"}, kSbatchSrun, "*_OPEN_MODE", read::open_mode}),
  handed_on("SLURM_EXPORT_ENV", {{"export", 0, "ALL|NONE|NIL|LIST", "variables to pass on"}, kSbatchSrun, "SBATCH_EXPORT SLURM_EXPORT_ENV SRUN_EXPORT_ENV", read::export_rule}),
  {{"export-file", 0, "FILE", "take the variables from a file, NUL between them"}, kSbatch, "", kText<&O::export_file>},
  {{"propagate", 0, "[LIMITS]", "resource limits to pass on; all by default"}, kSbatchSrun, "", read::propagate},
  {{"wrap", 0, "COMMAND", "run a shell command in place of a script"}, kSbatch, "", kText<&O::wrap>},

  // Steps
  {{"jobid", 0, "ID", "run inside that job"}, kSrun, "SLURM_JOBID SLURM_JOB_ID", read::job_id},
  {{"exact", 0, "", "hold only the CPUs that the tasks need"}, kSrun, "SLURM_EXACT", turn<&O::exact>},
  {{"overlap", 0, "", "share resources with other steps"}, kSrun, "SLURM_OVERLAP", turn<&O::overlap>},
  {{"relative", 'r', "N", "begin at the job's Nth node"}, kSrun, "", store<&O::first_node, as_natural>},
  handed_on("SLURM_DISTRIBUTION", {{"distribution", 'm', "KIND", "block, cyclic, plane=N or arbitrary"}, kAll, "*_DISTRIBUTION", read::distribution}),
  handed_on("SLURM_GPU_BIND", {{"gpu-bind", 0, "KIND", "which GPUs each task sees"}, kAll, "*_GPU_BIND", read::gpu_bind}),
  handed_on("SLURM_GPU_BIND", {{"tres-bind", 0, "gres/gpu:KIND", "the same"}, kAll, "", read::gpu_bind}),
  {{"cpu-bind", 0, "KIND", "which CPUs each task runs on"}, kSrun, "SLURM_CPU_BIND", read::cpu_bind},
  {{"cpu_bind", 0, "KIND", "old name of --cpu-bind"}, kSrun, "", read::cpu_bind},
  {{"label", 'l', "", "put the rank before each line"}, kSrun, "SLURM_LABELIO", turn<&O::label>},
  {{"unbuffered", 'u', "", "pass output on without waiting for whole lines"}, kSrun, "SLURM_UNBUFFEREDIO", turn<&O::unbuffered>},
  {{"pty", 0, "", "give rank 0 a terminal"}, kSrun, "", turn<&O::pty>},
  {{"multi-prog", 0, "", "read each rank's program from a file"}, kSrun, "", turn<&O::multi_prog>},
  {{"preserve-env", 'E', "", "keep the job's SLURM_NTASKS and SLURM_NNODES"}, kSrun, "", turn<&O::preserve_env>},
  {{"kill-on-bad-exit", 'K', "[0|1]", "end the step when a task fails"}, kSrun, "SLURM_KILL_BAD_EXIT", store<&O::kill_on_bad_exit, read::yes_or_no>},
  {{"wait", 'W', "SECONDS", "end the step so long after its first task exits"}, kSrun, "SLURM_WAIT", store<&O::wait_after_first_exit, as_seconds>},
  {{"quit-on-interrupt", 0, "", "end the step at the first Ctrl-C"}, kSrun, "", turn<&O::quit_on_interrupt>},
  {{"disable-status", 'X', "", "pass Ctrl-C on to the tasks"}, kSrun, "SLURM_DISABLE_STATUS", turn<&O::disable_status>},
  {{"mpi", 0, "TYPE", "how MPI ranks find each other: pmix, pmi2 or none; list shows them"}, kSrun, "SLURM_MPI_TYPE", kText<&O::mpi>},
  {{"external-launcher", 0, "", "for mpirun's daemons: share all that the job has on each node"}, kSrun, "", turn<&O::overlap>},

  // Containers, which slurm/container_options.h reads
  {{"container-image", 0, "IMAGE", "run in that image: ./FILE.sqsh, or [REGISTRY#]IMAGE[:TAG]"}, kAll},
  {{"container-name", 0, "NAME[:MODE]", "keep the container under a name, or use the one that has it"}, kAll},
  {{"container-mounts", 0, "SRC[:DST[:FLAGS]],...", "files and folders to mount in it"}, kAll},
  {{"container-workdir", 0, "DIR", "working folder in it; the image's by default"}, kAll},
  {{"container-env", 0, "NAMES", "variables that keep the job's value over the image's"}, kAll},
  {{"container-save", 0, "FILE", "write it to a .sqsh file afterwards"}, kAll},
  {{"container-writable", 0, "", "let its file system be changed"}, kAll},
  {{"container-readonly", 0, "", "do not"}, kAll},
  {{"container-mount-home", 0, "", "mount your home folder in it"}, kAll},
  {{"no-container-mount-home", 0, "", "do not"}, kAll},
  {{"container-remap-root", 0, "", "be root in it, with no more rights than outside"}, kAll},
  {{"no-container-remap-root", 0, "", "do not"}, kAll},
  {{"container-entrypoint", 0, "", "run the image's entrypoint first, once on each node"}, kAll},
  {{"no-container-entrypoint", 0, "", "do not"}, kAll},
  {{"container-entrypoint-log", 0, "", "show the entrypoint's output"}, kAll},
  {{"container-unshare", 0, "net,ipc,uts", "namespaces that it does not share with the node"}, kAll},

  // The command itself
  {{"wait", 'W', "", "return when the job has ended, with its exit code"}, kSbatch, "SBATCH_WAIT", turn<&O::wait>},
  {{"parsable", 0, "", "print only the job's id"}, kSbatch, "", turn<&O::parsable>},
  {{"test-only", 0, "", "say when it would start, and submit nothing"}, kSbatchSrun, "", turn<&O::test_only>},
  {{"no-shell", 0, "", "return at once and keep the allocation"}, kSalloc, "", turn<&O::no_shell>},
  {{"kill-command", 'K', "[SIG]", "signal for the command when the job is taken away"}, kSalloc, "SALLOC_KILL_CMD", read::kill_command},
  {{"quiet", 'Q', "", "print only errors"}, kAll, "", turn<&O::quiet>},
  {{"verbose", 'v', "", "say more"}, kAll, "", turn<&O::verbose>},
  {{"help", 'h', "", "show this"}, kAll, "", turn<&O::help>},
  {{"usage", 0, "", "show this"}, kAll, "", turn<&O::help>},
  {{"version", 'V', "", "show the Slurm release that stoker follows"}, kAll, "", turn<&O::version>},

  ignored({"accel-bind", 0, "KIND", "use --gpu-bind"}, kSrun),
  ignored({"batch", 0, "EXPR", "the script runs on the first node"}, kSbatch),
  ignored({"bcast", 0, "[PATH]", "all nodes see the same files"}, kSrun),
  ignored({"bcast-exclude", 0, "PATHS", "all nodes see the same files"}, kSrun),
  ignored({"bell", 0, "", "there is no bell"}, kSalloc),
  ignored({"cluster-constraint", 0, "EXPR", "there is one cluster"}, kAll),
  ignored({"clusters", 'M', "NAMES", "there is one cluster"}, kAll),
  ignored({"compress", 0, "[TYPE]", "all nodes see the same files"}, kSrun),
  ignored({"consolidate-segments", 0, "", "there is no network topology"}, kAll),
  ignored({"contiguous", 0, "", "there is no network topology"}, kAll),
  ignored({"core-spec", 'S', "N", "no cores are set aside"}, kAll),
  ignored({"cpu-freq", 0, "FREQ", "clocks are left alone"}, kAll),
  ignored({"delay-boot", 0, "MINUTES", "nodes are never rebooted"}, kAll),
  ignored({"extra", 0, "TEXT", "no plug-in reads it"}, kAll),
  ignored({"get-user-env", 0, "[TIMEOUT]", "see --export"}, kSbatch | kSalloc),
  ignored({"gpu-freq", 0, "FREQ", "clocks are left alone"}, kAll, "SLURM_GPU_FREQ"),
  ignored({"gres-flags", 0, "FLAGS", "CPUs near a job's GPUs are preferred, never required"}, kAll),
  ignored({"ignore-pbs", 0, "", "#PBS and #BSUB lines are never read"}, kSbatch),
  ignored({"mcs-label", 0, "LABEL", "there are no security categories"}, kAll),
  ignored({"mem-bind", 0, "KIND", "the kernel places memory"}, kAll),
  ignored({"msg-timeout", 0, "SECONDS", "there is no network"}, kSrun),
  ignored({"network", 0, "TYPE", "there is no network"}, kAll),
  ignored({"no-bell", 0, "", "there is no bell"}, kSalloc),
  ignored({"no-kill", 'k', "[off]", "nodes do not fail one by one"}, kAll),
  ignored({"oom-kill-step", 0, "[0|1]", "a job over its memory ends whole"}, kAll),
  ignored({"oversubscribe", 's', "", "nothing is given out twice"}, kAll),
  ignored({"power", 0, "FLAGS", "power is not managed"}, kAll),
  ignored({"priority", 0, "VALUE", "use --nice"}, kAll),
  ignored({"reboot", 0, "", "nodes are never rebooted"}, kAll),
  ignored({"resv-ports", 0, "[N]", "nodes share the machine's ports"}, kAll),
  ignored({"segment", 0, "N", "there is no network topology"}, kAll),
  ignored({"send-libs", 0, "[yes|no]", "all nodes see the same files"}, kSrun),
  ignored({"slurmd-debug", 0, "LEVEL", "there is no slurmd"}, kSrun),
  ignored({"spread-job", 0, "", "there is no network topology"}, kAll),
  ignored({"spread-segments", 0, "", "there is no network topology"}, kAll),
  ignored({"stepmgr", 0, "", "each job's keeper manages its steps"}, kAll),
  ignored({"switches", 0, "N", "there is no network topology"}, kAll),
  ignored({"thread-spec", 0, "N", "no threads are set aside"}, kAll),
  ignored({"threads", 'T', "N", "there is no network"}, kSrun),
  ignored({"wait-all-nodes", 0, "0|1", "nodes are always ready"}, kSbatch | kSalloc),
  ignored({"x11", 0, "[NODES]", "DISPLAY works as it is"}, kAll),

  refused({"bb", 0, "SPEC", "there are no burst buffers; copy the data in the script"}, kAll),
  refused({"bbf", 0, "FILE", "there are no burst buffers; copy the data in the script"}, kAll),
  refused({"container", 0, "BUNDLE", kNoContainers}, kAll),
  refused({"container-id", 0, "NAME", kNoContainers}, kAll),
  refused({"epilog", 0, "PROGRAM", "run the program after srun"}, kSrun),
  refused({"gid", 0, "GROUP", "a job runs as its submitter"}, kAll),
  refused({"het-group", 0, "GROUPS", "there are no heterogeneous jobs; submit the parts one by one"}, kSrun),
  refused({"image", 0, "IMAGE", "it belongs to Shifter, a site's plug-in; call your runtime in the script"}, kAll),
  refused({"module", 0, "NAMES", "it belongs to Shifter, a site's plug-in; call your runtime in the script"}, kAll),
  refused({"no-allocate", 'Z', "", "every task runs inside a job"}, kSrun),
  refused({"prolog", 0, "PROGRAM", "run the program before srun"}, kSrun),
  refused({"task-epilog", 0, "PROGRAM", "wrap the task in a script"}, kSrun),
  refused({"task-prolog", 0, "PROGRAM", "wrap the task in a script"}, kSrun),
  refused({"uid", 0, "USER", "a job runs as its submitter"}, kAll),
});
// clang-format on

}  // namespace

std::span<const Option> option_table() { return kOptions; }

Strings variables_of(const Option& option, Command command) {
  const std::string_view prefix = command == kSbatch ? "SBATCH" : command == kSalloc ? "SALLOC" : "SLURM";
  Strings names;
  for (std::string& name : words(option.variables)) {
    if (name.starts_with('*')) name.replace(0, 1, prefix);
    if (name.starts_with(prefix) || (command == kSrun && name.starts_with("SRUN")))
      names.push_back(std::move(name));
  }
  return names;
}

}  // namespace stoker
