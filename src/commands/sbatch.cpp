#include "commands/sbatch.h"

#include "base/console.h"
#include "commands/help.h"
#include "commands/submission.h"
#include "commands/too_big.h"
#include "engine/client.h"

namespace stoker {
namespace {

// The highest exit code among the job's records, where any other failure counts as 1.
Result<int> await_end(EngineClient& engine, JobId id) {
  for (Phase phase = TRY(engine.watch({id})); phase != Phase::Finished;)
    phase = TRY(engine.await_change(std::nullopt));
  int highest = 0;
  for (const JobRecord& job : TRY(list_history({.ids = {id}}))) {
    highest = std::max({highest, job.exit.code, job.state == JobState::Completed ? 0 : 1});
  }
  return highest;
}

}  // namespace

constexpr CommandHelp kSbatchHelp{"sbatch [OPTIONS] [SCRIPT [ARGUMENTS]]",
                                  "Queue a script. Options may also stand in its #SBATCH lines.",
                                  "sbatch --gres=gpu:1 --time=30 train.sh"};

Result<int> sbatch(Arguments arguments) {
  const CommandLine line = TRY(parse_slurm_flags(kSbatch, arguments));
  if (answer_help(kSbatch, line, kSbatchHelp)) return 0;
  BatchJob job = TRY(prepare_batch_job(line, ScriptReading::AsSlurm));
  const Options& options = job.options;
  job.submission.request.submit_line = submit_line("sbatch", arguments);

  EngineClient engine;
  const auto submitted =
      engine.submit({.submission = std::move(job.submission), .test_only = options.test_only});
  const bool is_too_big = (!submitted || !submitted->warnings.empty()) &&
                          fits_only_virtual_nodes(options.request, Clusters::BareMachine);
  constexpr std::string_view kRehearse =
      "To try it on virtual nodes of that size, use `stoker run --rehearse`.";
  if (!submitted) {
    Failure refusal = Failure{submitted.error()}.within(options.test_only ? "allocation failure"
                                                                          : "Batch job submission failed");
    return is_too_big ? std::move(refusal).advise("{}", kRehearse) : std::move(refusal);
  }
  for (const std::string& warning : submitted->warnings) remark("warning: {}", warning);
  if (is_too_big) remark("{}", kRehearse);
  if (submitted->trial) {
    describe_trial(*submitted->trial);
    return 0;
  }
  if (!options.quiet) print("{}{}\n", options.parsable ? "" : "Submitted batch job ", submitted->id);
  return options.wait ? await_end(engine, submitted->id) : 0;
}

}  // namespace stoker
