#include "commands/submission.h"

#include <numeric>

#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "base/process.h"
#include "container/request.h"
#include "slurm/hostlist.h"
#include "slurm/names.h"
#include "slurm/option_table.h"
#include "slurm/quantities.h"
#include "slurm/script.h"
#include "slurm/variables.h"

namespace stoker {
namespace {

constexpr Seconds kLoginPatience{10};
constexpr std::size_t kMaxSubmitLine = 4096;

struct Script {
  std::string name;  // for messages
  std::string path;
  std::string text;
  std::string default_job_name;
};

Result<Script> read_script(const CommandLine& line) {
  if (const auto command = line.value("wrap")) {
    if (!line.operands.empty())
      return fail("Script arguments not permitted with --wrap option")
          .advise("Put the whole command in quotes.");
    return Script{"--wrap", "", fmt::format("#!/bin/sh\n{}\n", *command), "wrap"};
  }
  if (line.operands.empty()) {
    std::string text = TRY(read_all(STDIN_FILENO, kMaxScriptBytes));
    return Script{"standard input", "", std::move(text), "sbatch"};
  }
  const std::string& name = line.operands.front();
  std::string path = name;
  if (!exists(path) && !contains(path, '/')) {
    const Strings found = find_programs(name, variable("PATH").value_or(""));
    if (!found.empty()) path = found.front();
  }
  auto text = read_file(path, kMaxScriptBytes);
  if (!text) return fail("Unable to open file {}", name).advise("{}", text.error().message);
  const std::string folder = TRY(current_folder());
  return Script{name, resolve(folder, path), *std::move(text), std::string{base_name(name)}};
}

// What the user has on logging in, which is where --export=NONE starts from.
Environment login_environment() {
  Environment bare;
  for (const char* name : {"HOME", "USER", "LOGNAME", "SHELL"}) {
    if (const auto value = variable(name)) bare.set(name, *value);
  }
  bare.set("PATH", "/usr/local/bin:/usr/bin:/bin");
  const std::string shell = exists("/bin/bash") ? "/bin/bash" : "/bin/sh";
  // Profiles print things, so the variables follow a NUL.
  const auto listing = capture(
      [&] {
        return exec_command({shell, "-l", "-c", "printf '\\0'; exec env -0"}, bare);
      },
      kLoginPatience);
  if (!listing) return bare;
  return {words(cut(*listing, '\0').after.value_or(""), {"\0", 1})};
}

Result<Environment> job_environment(const Options& options, Environment submitter) {
  forget_enclosing_job(submitter);
  ExportRule rule = options.export_rule;
  if (!options.export_file.empty()) {
    const auto fd = parse_number(options.export_file);
    const std::string text =
        TRY(fd ? read_all(*fd, kMaxArgumentBytes) : read_file(options.export_file, kMaxArgumentBytes));
    if (text.size() > kMaxArgumentBytes)
      return fail("--export-file={} is larger than 1 MiB", options.export_file)
          .advise("Have the job read large values from a file.");
    const Strings entries = words(text, {"\0", 1});
    rule.entries.insert(rule.entries.end(), entries.begin(), entries.end());
    rule.all = rule.all && options.for_steps.get("SLURM_EXPORT_ENV");
  }
  Environment environment = exported(rule, submitter, rule.login ? login_environment() : Environment{});
  for (const std::string& entry : options.for_steps.entries)
    environment.set(cut(entry, '=').before, *cut(entry, '=').after);
  return environment;
}

Result<std::string> read_named_file(const std::string& path) {
  constexpr std::size_t kMostMiB = 32;
  return read_file_within(path, kMostMiB);
}

Result<Options> read_all_options(Command command, Settings settings, const Environment& environment,
                                 Judge judge) {
  std::ranges::move(settings_from_variables(command, environment), std::back_inserter(settings));
  Options options = TRY(read_options(command, std::move(settings), {wall_clock(), read_named_file, judge}));
  if (const auto sound = container::check_request(options.container); !sound && judge == Judge::Stoker)
    return Failure{sound.error()}.exit_code(kExitBadOption);
  return options;
}

// Fills in what follows from the job's text, and returns the options.
Result<Options> read_into(Submission& job, Judge judge) {
  Environment submitter = Environment::current();
  for (const std::string& change : job.variable_changes) {
    const auto [name, value] = cut(change, '=');
    value ? submitter.set(name, *value) : submitter.unset(name);
  }
  Options options = TRY(read_all_options(kSbatch, job.options, submitter, judge));
  JobRequest request = TRY(located_request(options));
  if (request.name.empty()) request.name = std::move(job.request.name);
  request.command = std::move(job.request.command);
  request.arguments = std::move(job.request.arguments);
  request.submit_line = std::move(job.request.submit_line);
  job.request = std::move(request);
  // A site's sbatch applies --export itself.
  job.environment =
      judge == Judge::Site ? std::move(submitter) : TRY(job_environment(options, std::move(submitter)));
  job.inheritance = inheritance_for(options);
  return options;
}

Result<> check_size(const Strings& arguments) {
  const std::size_t bytes =
      std::accumulate(arguments.begin(), arguments.end(), arguments.size(),
                      [](std::size_t sum, const std::string& word) { return sum + word.size(); });
  if (bytes > kMaxArgumentBytes)
    return fail("the script's arguments are longer than 1 MiB").advise("Pass them in a file.");
  return {};
}

}  // namespace

Result<CommandLine> parse_slurm_flags(Command command, Arguments arguments) {
  auto line = parse_flags(flags_of(command), arguments, FlagOrder::BeforeOperands);
  if (!line && line.error().message.ends_with("'--rehearse'"))
    line.error().advice = "It is an option of `stoker run`.";
  if (!line) return Failure{line.error()}.exit_code(kExitBadOption);
  if (!line->operands.empty() && line->operands.front() == ":") {
    return fail("there are no heterogeneous jobs here").advise("Submit the parts one by one.");
  }
  return line;
}

bool answer_help(Command command, const CommandLine& line, const CommandHelp& help) {
  if (line.has("version")) print("slurm {}\n", kSlurmVersion);
  if (!line.has("help") && !line.has("usage")) return line.has("version");
  print(
      "Usage: {}\n\n{}\n\n{}\nExample:\n  {}\n\nSlurm's other options have no meaning on one machine or are "
      "refused by name: see docs/options.md.\n",
      help.synopsis, help.summary, describe_flags(flags_of(command)), help.example);
  return true;
}

Result<Options> gather_options(Command command, const CommandLine& line, const Environment& environment,
                               Settings directives) {
  std::ranges::move(settings_from_flags(line), std::back_inserter(directives));
  Options options = TRY(read_all_options(command, std::move(directives), environment, Judge::Stoker));
  for (const std::string& warning : options.warnings) remark("warning: {}", warning);
  return options;
}

std::string submit_line(std::string_view command, Arguments arguments) {
  return fmt::format("{} {}", command, join(arguments, " ")).substr(0, kMaxSubmitLine);
}

Result<JobRequest> located_request(const Options& options) {
  JobRequest request = options.request;
  request.submit_dir = TRY(current_folder());
  request.work_dir = resolve(request.submit_dir, request.work_dir);
  request.submit_host = host_name();
  request.submit_session = getsid(0);
  return request;
}

Inheritance inheritance_for(const Options& options) {
  Inheritance inheritance = Inheritance::current();
  if (const auto& wanted = options.propagated_limits) {
    std::erase_if(inheritance.limits,
                  [&](const ResourceLimit& limit) { return !contains(*wanted, limit.resource); });
  }
  return inheritance;
}

Result<BatchJob> prepare_batch_job(const CommandLine& line, ScriptReading reading, Judge judge) {
  // Before the script is looked for: what follows an unknown option may be its value.
  const auto unknown = line.value("");
  if (unknown && judge == Judge::Stoker) TRY(parse_slurm_flags(kSbatch, {&*unknown, 1}));
  auto read = read_script(line);
  if (!read && unknown && !contains(*unknown, '='))
    return Failure{read.error()}.advise("If that is the value of {0}, write {0}=VALUE.", *unknown);
  Script script = TRY(std::move(read));
  if (reading != ScriptReading::AsSlurm && script.text.size() <= kMaxScriptBytes && !line.has("wrap")) {
    RepairedScript repaired = repair_script(script.text);
    for (const std::string& repair : repaired.repairs)
      remark("{}: {}. The file is unchanged, and Slurm would stumble on it.", script.name, repair);
    script.text = std::move(repaired.text);
  }
  TRY(check_script(script.name, script.text));
  Header header = line.has("wrap")
                      ? Header{}
                      : TRY(read_header(script.name, script.text,
                                        judge == Judge::Site ? UnknownFlags::Keep : UnknownFlags::Refuse));
  if (reading == ScriptReading::ForChecking) header.warnings.clear();
  for (const std::string& warning : header.warnings) remark("warning: {}", warning);

  BatchJob job;
  Submission& written = job.submission;
  written.request.name = script.default_job_name;
  written.request.command = script.path;
  if (!line.operands.empty())
    written.request.arguments.assign(line.operands.begin() + 1, line.operands.end());
  TRY(check_size(written.request.arguments));
  written.script = std::move(script.text);
  written.options = std::move(header.settings);
  std::ranges::move(settings_from_flags(line), std::back_inserter(written.options));
  job.options = TRY(read_into(written, judge));
  if (reading == ScriptReading::ForChecking) return job;
  for (const std::string& warning : job.options.warnings) remark("warning: {}", warning);
  for (const std::string* path :
       {&job.options.request.output, &job.options.request.error, &job.options.request.work_dir}) {
    if (path->starts_with('~') || contains(*path, '$'))
      remark("warning: no shell expands ~ or $ in an #SBATCH line, so {} is taken as it stands", *path);
  }
  return job;
}

Result<Submission> reread(Submission job, Judge judge) {
  TRY(read_into(job, judge));
  return job;
}

void describe_trial(const JobRecord& trial) {
  if (!trial.expected_start)
    return remark("Job {} to start at an unknown time, in partition {}", trial.id,
                  trial.request.partitions.front());
  remark("Job {} to start at {} using {} processors on nodes {} in partition {}", trial.id,
         format_date(*trial.expected_start), trial.requested.cpus, fold_hostlist(trial.expected_nodes),
         trial.request.partitions.front());
}

}  // namespace stoker
