#include <array>

#include "base/console.h"
#include "base/process.h"
#include "base/signals.h"
#include "cli/follower.h"
#include "cli/verbs.h"
#include "commands/submission.h"
#include "report/summary.h"
#include "site/fabric/check.h"
#include "site/fabric/seat.h"
#include "slurm/names.h"

namespace stoker {
namespace {

// They come before sbatch's, so these letters are all_reduce_perf's.
constexpr auto kFabricFlags = std::to_array<Flag>({
    {"minbytes", 'b', "SIZE", "the first size (8); K, M and G are powers of 1024"},
    {"maxbytes", 'e', "SIZE", "the last size (8G)"},
    {"stepfactor", 'f', "N", "multiply the size by this (2)"},
    {"ngpus", 'g', "N", "GPUs for each task (1)"},
    {"iters", 'n', "N", "timed operations for each size (20)"},
    {"warmup_iters", 0, "N", "untimed ones before them (5)"},
    {"out_of_place", 'O', "0|1", "0 leaves out that half of the table"},
    {"expect", 0, "GB/s", "the bus bandwidth to judge by, in place of the known marks"},
    {"tcp", 0, "", "test TCP between the hosts, even if they have GPUs"},
    {"no-pairs", 0, "", "do not test the nodes alone and in pairs"},
    {"timeout", 0, "SECONDS", "when to give up on the start, or on one size (120)"},
    {"read", 0, "FILE", "judge and plot the output of nccl-tests or rccl-tests; - is standard input"},
    {"png", 0, "FILE", "also draw the bandwidth by size"},
    {"json", 0, "", "print JSON"},
    kOnFlag,
    {"launched", 0, "", ""},
});

constexpr std::string_view kOwnLetters =
    "Of all_reduce_perf's letters, only -b -e -f -g -n and -O are taken. The others are sbatch's: see "
    "--help.";

bool is_fabric_flag(const GivenFlag& flag) { return contains(kFabricFlags, flag.name, &Flag::name); }

Strings fabric_words(const CommandLine& line) {
  Strings words{"fabric"};
  for (const GivenFlag& flag : line.flags) {
    if (is_fabric_flag(flag) && flag.name != "on")
      words.push_back(fmt::format("--{}{}{}", flag.name, flag.value ? "=" : "", flag.value.value_or("")));
  }
  return words;
}

Result<> refuse_job_options(const CommandLine& line, std::string_view because) {
  const auto other = std::ranges::find_if_not(line.flags, is_fabric_flag);
  if (other == line.flags.end()) return {};
  if (other->name.empty())
    return misuse("unrecognized option '{}'", *other->value).advise("--help lists the options.");
  return misuse("--{} is an option of sbatch, and {}", other->name, because).advise("{}", kOwnLetters);
}

// -c, -d and -w mean something else to all_reduce_perf.
Failure with_hint(const Error& refusal, const CommandLine& line) {
  if (!line.has("cpus-per-task") && !line.has("dependency") && !line.has("nodelist")) return Failure{refusal};
  return Failure{refusal}.advise("{}", kOwnLetters);
}

Result<Submission> fabric_job(CommandLine line, Arguments arguments, Judge judge) {
  for (const std::string_view name : {"wrap", "array", "test-only"}) {
    if (line.has(name)) return misuse("--{} does not apply to `stoker fabric`", name);
  }
  // At the far end of ssh, ours is not there.
  std::string script = fmt::format("stoker={}\n[ -x \"$stoker\" ] || stoker=stoker\nexec \"$stoker\"",
                                   shell_quote(own_executable()));
  for (const std::string& word : fabric_words(line)) script += " " + shell_quote(word);
  const auto names_gpus = [](const GivenFlag& flag) {
    return flag.name.starts_with("gpus") || flag.name == "gres";
  };
  // Whole nodes bring all their GPUs, and no neighbour to disturb the figures.
  if (std::ranges::none_of(line.flags, names_gpus) && !line.has("exclusive"))
    line.flags.push_back({"exclusive"});
  for (const auto& [name, value] : {std::pair{"job-name", "fabric"},
                                    {"time", "30"},
                                    {"output", "fabric-%j.out"},
                                    {"error", "fabric-%j.err"}}) {
    if (!line.has(name)) line.flags.push_back({name, value});
  }
  line.flags.push_back({"wrap", script});
  auto job = prepare_batch_job(line, ScriptReading::AsMeant, judge);
  if (!job)
    return with_hint(job.error(), line).exit_code(job.error().exit_code == kExitBadOption ? kExitMisuse : 1);
  job->submission.request.submit_line = submit_line("stoker fabric", arguments);
  return std::move(job->submission);
}

Result<int> submit_fabric(const CommandLine& line, Arguments arguments) {
  const std::unique_ptr<Backend> backend = TRY(open_backend(line.value("on")));
  Submission job = TRY(fabric_job(line, arguments, backend->judge()));
  SignalSource signals{SIGINT, SIGTERM, SIGHUP};
  const Result<Accepted> answer = backend->submit(std::move(job), std::nullopt);
  if (!answer) return with_hint(answer.error(), line);
  const Accepted& accepted = *answer;
  for (const std::string& text : accepted.remarks) remark("{}", text);
  remark("submitted job {}", accepted.id);
  Follower follower{*backend, {accepted.id}};
  const auto has_ended = follower.follow(signals.fd());
  if (!has_ended)
    return Failure{has_ended.error()}.advise("Job {0} goes on: stoker logs -f {0}", accepted.id);
  if (!*has_ended) {
    remark("cancelling job {}", accepted.id);
    const int signal = signals.next().value_or(CaughtSignal{SIGINT}).number;
    TRY(backend->cancel({accepted.id}));
    return 128 + signal;
  }
  if (follower.trouble()) return Failure{*follower.trouble()};
  const JobState state = follower.records().back().state;
  if (state == JobState::Completed || state == JobState::Failed) return exit_code_of(follower.records());
  return fail("job {} ended as {}", accepted.id, state_name(state))
      .advise("`stoker why {}` says more.", accepted.id);
}

Result<int> run_fabric(const CommandLine& line, Arguments arguments) {
  const fabric::Settings settings = TRY(fabric::settings_from(line));
  if (line.has("read")) {
    TRY(refuse_job_options(line, "--read submits nothing"));
    Strings files;
    for (const GivenFlag& flag : line.flags) {
      if (flag.name == "read") files.push_back(*flag.value);
    }
    files.insert(files.end(), line.operands.begin(), line.operands.end());
    return fabric::check_files(files, settings);
  }
  if (!line.operands.empty()) {
    return misuse("`stoker fabric` takes no \"{}\"", line.operands.front())
        .advise("To judge a file, use --read {}.", shell_quote(line.operands.front()));
  }
  const auto job = variable("SLURM_JOB_ID");
  if (!job || line.has("on")) return submit_fabric(line, arguments);
  TRY(refuse_job_options(line, fmt::format("this is inside job {} already", *job)));
  if (line.has("launched") || fabric::is_task(Environment::current(), isatty(STDIN_FILENO) == 1))
    return fabric::check_as_task(settings, line.has("launched"));
  Strings command = fabric_words(line);
  command.insert(command.begin(), own_executable());
  command.emplace_back("--launched");
  return fabric::check_in_job(settings, std::move(command));
}

}  // namespace

constexpr Verb kFabricVerb{
    .name = "fabric",
    .operands = "[OPTIONS] [SBATCH OPTIONS]",
    .summary =
        "Time and verify an all-reduce among GPUs, and find the node that holds it back.\n"
        "It uses NCCL or RCCL, or TCP where there are no GPUs. Under srun it stands in for all_reduce_perf.\n"
        "Outside a job it submits one, of whole nodes. It exits with 1 for wrong sums, or a fabric that is\n"
        "slow or fails.",
    .example = "stoker fabric -N 8 --partition=gpu -b 1M -e 8G",
    .flags = kFabricFlags,
    .run = run_fabric,
    .slurm_options = SlurmOptions::All,
};

}  // namespace stoker
