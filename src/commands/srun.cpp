#include "commands/srun.h"

#include "base/console.h"
#include "base/files.h"
#include "base/socket.h"
#include "commands/allocation.h"
#include "commands/help.h"
#include "commands/mpi/mpi_type.h"
#include "commands/step_runner.h"
#include "commands/submission.h"
#include "slurm/variables.h"

namespace stoker {
namespace {

// What mpirun starts on each node: Open MPI's daemon, old and new, and those of MPICH and Intel MPI.
constexpr auto kLauncherDaemons =
    std::to_array<std::string_view>({"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy"});

// The daemon starts the node's ranks itself, so it needs all that the job has there, and not one task's part.
void make_room_for_launcher(Options& options) {
  const Resources asked = options.request.resources;
  options.request.resources = {.min_nodes = asked.min_nodes,
                               .max_nodes = asked.max_nodes,
                               .tasks = asked.tasks,
                               .tasks_per_node = 1,
                               .required_nodes = asked.required_nodes,
                               .excluded_nodes = asked.excluded_nodes};
  options.overlap = true;
  options.exact = false;
  options.gpu_binding.reset();
  options.cpu_binding = {};
  options.mpi = "none";
}

StepRequest step_request(const Options& options, std::string name, std::string submit_line) {
  return {std::move(name),       options.request.resources, options.distribution, options.exact,
          options.overlap,       options.without_gpus,      options.first_node,   std::nullopt,
          std::move(submit_line)};
}

// For a job that is not the one whose variables we have.
Environment environment_in(const JobRecord& job, const Home& home, Environment environment) {
  forget_enclosing_job(environment);
  set_job_variables(environment, job);
  home.announce_in(environment, job.rehearsal);
  return environment;
}

Result<std::unique_ptr<container::StepContainers>> prepare_containers(const Options& options) {
  if (ContainerRequest request = options.container; request.is_wanted() && !options.test_only) {
    // Like its mounts, it is found from where the tasks start.
    if (request.image.starts_with('.') && !options.request.work_dir.empty())
      request.image =
          fmt::format("{}/{}", resolve(TRY(current_folder()), options.request.work_dir), request.image);
    return std::make_unique<container::StepContainers>(
        TRY(container::StepContainers::prepare(std::move(request))));
  }
  for (const Setting& setting : options.container.given) {
    if (setting.origin == Origin::CommandLine && !options.container.is_wanted())
      remark("ignoring --{} because neither --container-image nor --container-name is set", setting.name);
  }
  return nullptr;
}

}  // namespace

constexpr CommandHelp kSrunHelp{
    "srun [OPTIONS] COMMAND [ARGUMENTS]",
    "Run tasks: as a step of the job that srun is in, or else as a job of their own.",
    "srun --nodes=2 --ntasks-per-node=4 --label hostname"};

Result<int> srun(Arguments arguments) {
  const CommandLine line = TRY(parse_slurm_flags(kSrun, arguments));
  if (answer_help(kSrun, line, kSrunHelp)) return 0;
  Environment environment = Environment::current();
  const auto enclosing_job = variable("SLURM_JOB_ID");
  const bool is_own_job = enclosing_job && line.value("jobid").value_or(*enclosing_job) == *enclosing_job;
  if (!is_own_job) forget_enclosing_job(environment);
  Options options = TRY(gather_options(kSrun, line, environment));
  if (options.mpi == "list") {
    print_text(describe_mpi_types());
    return 0;
  }
  if (line.operands.empty()) return fail("No command given to execute.");
  TRY(parse_mpi_type(options.mpi));
  const std::string program{base_name(line.operands.front())};
  if (options.job_id && (line.has("external-launcher") || contains(kLauncherDaemons, program)))
    make_room_for_launcher(options);
  if (options.pty && isatty(STDIN_FILENO) == 0) {
    complain(fail("Not using a pseudo-terminal, disregarding --pty option").error());
    options.pty = false;
  }

  // Before any GPU is held.
  const auto containers = TRY(prepare_containers(options));
  const auto conclude = [&](Result<ExitStatus> exit) -> Result<int> {
    if (exit && containers) TRY(containers->finish());
    return TRY(std::move(exit)).shell_code();
  };

  const Home home = Home::locate();
  SignalSource signals{SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGWINCH};
  JobRequest request = TRY(located_request(options));
  StepRequest step =
      step_request(options, line.value("job-name").value_or(program), submit_line("srun", arguments));
  const std::string work_dir = request.work_dir;
  // Unlike sbatch, srun lets a variable that it has win over ALL,NAME=value.
  std::erase_if(options.export_rule.entries, [&](const std::string& entry) {
    return options.export_rule.all && environment.get(cut(entry, '=').before);
  });
  environment = exported(options.export_rule, environment, {});
  environment.set("SLURM_UMASK", fmt::format("{:04o}", Inheritance::current().umask));

  if (options.job_id) {
    JoinedJob job = TRY(join_job(home, *options.job_id));
    if (options.test_only) return 0;
    if (line.has("time") && options.request.time_limit != kUnlimitedTime)
      step.time_limit = options.request.time_limit;
    if (!is_own_job) environment = environment_in(job.record, home, std::move(environment));
    if (!options.export_rule.all) home.announce_in(environment, job.record.rehearsal);
    return conclude(run_step({options, job.record, std::move(step), work_dir, line.operands,
                              std::move(environment), containers.get()},
                             std::move(job.keeper), signals));
  }

  if (request.name.empty()) request.name = program;
  request.command = line.operands.front();
  request.submit_line = step.submit_line;
  std::optional<JoinedJob> job = TRY(allocate(home, std::move(request), options, signals));
  if (!job) return 0;
  // The options described the job; its one step is all of it.
  const Tres size = totals(job->record.allocation);
  step.name = job->record.request.name;
  step.resources.min_nodes = step.resources.max_nodes = size.nodes;
  step.resources.tasks = step.resources.tasks.value_or(size.tasks);
  step.resources.excluded_nodes.clear();
  step.exact = line.has("exact");
  Fd socket = TRY(connect_to(home.keeper_socket(job->record.id)));
  environment = environment_in(job->record, home, std::move(environment));
  const auto exit = run_step({options, job->record, std::move(step), work_dir, line.operands,
                              std::move(environment), containers.get()},
                             Channel{std::move(socket)}, signals);
  job->release(exit.value_or(ExitStatus{1}));
  return conclude(exit);
}

}  // namespace stoker
