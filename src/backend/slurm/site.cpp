#include "backend/slurm/site.h"

#include <random>

#include "base/files.h"
#include "slurm/answers/job_description.h"
#include "slurm/answers/job_rows.h"
#include "slurm/answers/node_rows.h"
#include "slurm/job_ids.h"

namespace stoker {
namespace {

bool says(const Error& error, std::string_view phrase) {
  return lower(error.message).find(phrase) != std::string::npos;
}

Strings joined(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string name_of(const JobSelector& job) {
  std::string name = std::to_string(job.id);
  if (job.tasks)
    name += job.tasks->size() == 1 ? fmt::format("_{}", job.tasks->front())
                                   : fmt::format("_[{}]", join(job.tasks->expand(), ","));
  return job.step ? name + "." + format_step_id(*job.step) : name;
}

Result<std::string> output_of(std::string_view name, Answer answer) {
  if (answer.exit.succeeded()) return std::move(answer.output);
  const Strings lines = complaints_in(answer.errors);
  const std::string why = answer.timed_out ? "it gave no answer"
                          : lines.empty()  ? fmt::format("it ended with status {}", answer.exit.shell_code())
                                           : join(lines, "; ");
  return fail("{}: {}", name, why).exit_code(kExitNoAnswer);
}

}  // namespace

std::string random_word() {
  std::random_device chance;
  std::string word(16, ' ');
  for (char& letter : word) letter = static_cast<char>('a' + chance() % 26);
  return word;
}

Strings complaints_in(std::string_view errors) {
  Strings lines = words(errors, "\n");
  for (std::string& line : lines) {
    for (const std::string_view prefix :
         {"sbatch: ", "squeue: ", "sacct: ", "sinfo: ", "scancel: ", "scontrol: ", "srun: ", "error: "}) {
      if (line.starts_with(prefix)) line.erase(0, prefix.size());
    }
  }
  return lines;
}

SlurmSite::SlurmSite(std::string folder)
    : folder_(std::move(folder)), environment_(Environment::current()), mark_(random_word()) {
  // Sites and users set these to change what the commands select and print.
  std::erase_if(environment_.entries, [](const std::string& entry) {
    return entry.starts_with("SQUEUE_") || entry.starts_with("SACCT_") || entry.starts_with("SCANCEL_") ||
           entry.starts_with("SCONTROL_") || entry.starts_with("SINFO_") ||
           entry.starts_with("SLURM_JSON=") || entry.starts_with("SLURM_YAML=");
  });
  environment_.set("SLURM_TIME_FORMAT", "%s");
  environment_.set("SLURM_BITSTR_LEN", "0");
}

// A site may wrap only sbatch, in a folder of its own.
std::string SlurmSite::program(std::string_view name) const {
  const std::string beside = resolve(folder_, name);
  return exists(beside) ? beside : std::string{name};
}

Result<std::string> SlurmSite::ask(std::string_view name, Strings arguments) const {
  arguments.insert(arguments.begin(), program(name));
  return output_of(name, TRY(run_program({std::move(arguments), environment_})));
}

Result<RunningProgram> SlurmSite::begin_queue(const Strings& filter, Millis patience) const {
  // Ctrl-C at a terminal must not pass for a controller that is down.
  return RunningProgram::start({joined(joined({program("squeue")}, answers::squeue_flags(mark_)), filter),
                                environment_, patience, true});
}

Result<std::vector<JobRecord>> SlurmSite::read_queue(Answer answer) const {
  const auto output = output_of("squeue", std::move(answer));
  if (!output && !says(output.error(), "invalid job id")) return Failure{output.error()};
  return answers::read_squeue(output.value_or(""), mark_, wall_clock());
}

Result<std::vector<JobRecord>> SlurmSite::queue(const Strings& filter, Millis patience) const {
  return read_queue(TRY(begin_queue(filter, patience)).await(Steady::time_point::max()).value_or(Answer{}));
}

Result<std::vector<JobRecord>> SlurmSite::accounting(const Strings& filter) {
  while (has_accounting_) {
    const auto logs = accounts_for_logs_ ? answers::LogNames::Ask : answers::LogNames::Leave;
    const auto answer = ask("sacct", joined(answers::sacct_flags(mark_, logs), filter));
    if (answer) return answers::read_sacct(*answer, mark_, logs);
    if (says(answer.error(), "invalid field") && std::exchange(accounts_for_logs_, false)) continue;
    if (!says(answer.error(), "disabled") && !says(answer.error(), "cannot run"))
      return Failure{answer.error()};
    has_accounting_ = false;
  }
  return std::vector<JobRecord>{};
}

Result<std::optional<JobRecord>> SlurmSite::description(JobId id,
                                                        std::optional<std::string_view> name) const {
  const auto answer = ask("scontrol", {"-d", "show", "job", std::to_string(id)});
  if (!answer && !says(answer.error(), "invalid job id")) return Failure{answer.error()};
  // An array's own id brings all its tasks, in any order.
  const std::string all = "\n" + answer.value_or("");
  const std::size_t own = all.find(fmt::format("\nJobId={} ", id));
  return own == std::string::npos ? std::nullopt
                                  : answers::read_job_description(all.substr(own), wall_clock(), name);
}

Result<Dependencies> SlurmSite::dependencies(JobId id) const {
  const std::string answer = TRY(ask("squeue", {"--noheader", "--format=%E", fmt::format("--jobs={}", id)}));
  return answers::read_dependencies(cut(answer, '\n').before);
}

Result<std::string> SlurmSite::script(JobId id) const {
  return ask("scontrol", {"write", "batch_script", std::to_string(id), "-"});
}

Result<> SlurmSite::release(JobId id) const {
  const auto answer = ask("scontrol", {"release", std::to_string(id)});
  if (!answer) return Failure{answer.error()}.advise("The job is held: run `scontrol release {}`.", id);
  return {};
}

Result<> SlurmSite::hold(const JobSelector& job, bool holds) const {
  const auto done = ask("scontrol", {holds ? "uhold" : "release", name_of(job)});
  if (done) return {};
  const Error& error = done.error();
  const bool is_unanswered =
      says(error, "no answer") || says(error, "unable to contact") || says(error, "timed out");
  return Failure{error}.exit_code(is_unanswered ? kExitNoAnswer : 1);
}

Result<std::vector<NodeView>> SlurmSite::nodes() const {
  return answers::read_sinfo(TRY(ask("sinfo", answers::sinfo_flags())));
}

Result<> SlurmSite::cancel(const JobSelector& job) const {
  const std::string name = name_of(job);
  const Answer answer = TRY(run_program({{program("scancel"), name}, environment_}));
  // It exits with 0 on most failures.
  if (answer.exit.succeeded() && answer.errors.find("error") == std::string::npos) return {};
  Error error =
      fail("scancel: {}", answer.timed_out ? "it gave no answer" : join(complaints_in(answer.errors), "; "))
          .error();
  if (answer.timed_out || says(error, "unable to contact") || says(error, "timed out"))
    error.exit_code = kExitNoAnswer;
  return Failure{std::move(error)};
}

}  // namespace stoker
