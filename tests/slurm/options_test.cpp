#include "slurm/job_update.h"
#include "slurm/option_table.h"
#include "slurm/script.h"
#include "support/requests.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Result<Options> script_options(std::string_view header, std::string_view flags = "",
                               const Environment& environment = {}) {
  return try_options(kSbatch, flags, environment,
                     TRY(read_header("job.sh", "#!/bin/bash\n" + std::string{header})).settings);
}

std::string name_from(std::string_view header) { return must(script_options(header)).request.name; }

TEST(OptionTable, HasNoNameOrLetterTwiceForACommand) {
  for (const Command command : {kSbatch, kSrun, kSalloc}) {
    std::set<std::string> seen;
    for (const Flag& flag : flags_of(command)) {
      EXPECT_TRUE(seen.emplace(flag.name).second) << flag.name;
      EXPECT_TRUE(flag.letter == 0 || seen.emplace(1, flag.letter).second) << flag.letter;
    }
  }
  for (const Option& option : option_table())
    EXPECT_EQ(option.apply != nullptr || is_container_option(option.flag.name),
              option.support == Support::Works)
        << option.flag.name;
}

TEST(Options, CommandLineBeatsVariablesWhichBeatDirectives) {
  const JobRequest request =
      must(script_options("#SBATCH -J script -p cpu -t 10 --mem=1G", "-J cli --mem-per-cpu=2G",
                          {{"SBATCH_JOB_NAME=env", "SBATCH_PARTITION=amd"}}))
          .request;
  EXPECT_EQ(request.name, "cli");
  EXPECT_THAT(request.partitions, ElementsAre("amd"));
  EXPECT_EQ(request.time_limit, 10min);
  EXPECT_EQ(request.resources.memory_per_node, std::nullopt);
}

TEST(Options, EachCommandReadsItsOwnVariables) {
  const Environment environment{{"SLURM_NTASKS=4", "SBATCH_EXCLUSIVE=1", "SLURM_LABELIO=0",
                                 "SLURM_CPUS_PER_TASK=2", "SRUN_CPUS_PER_TASK=3"}};
  const Options step = must(try_options(kSrun, "", environment));
  EXPECT_EQ(step.request.resources.tasks, 4);
  EXPECT_EQ(step.request.resources.cpus_per_task, 3);
  EXPECT_FALSE(step.label || step.request.resources.exclusive);
  const Resources job = must(try_options(kSbatch, "", environment)).request.resources;
  EXPECT_TRUE(job.exclusive && !job.tasks);
  EXPECT_THAT(complaint(try_options(kSbatch, "", {{"SBATCH_TIMELIMIT=soon"}})),
              HasSubstr("SBATCH_TIMELIMIT: Invalid --time"));
}

TEST(Options, ReadEveryFormOfGpuRequest) {
  for (const auto& [flags, type, count] : {std::tuple{"--gres=gpu", "", 1},
                                           {"--gres=gpu:4", "", 4},
                                           {"--gres=gpu:a100", "a100", 1},
                                           {"--gres=nvme:9,gpu:1g.5gb:2", "1g.5gb", 2},
                                           {"--gpus-per-node=A100:3", "A100", 3},
                                           {"--gres=gpu:1 --gpus-per-node=2", "", 2}}) {
    const auto gpus = request_of(flags).resources.gpus_per_node;
    EXPECT_EQ(gpus.value().type, type) << flags;
    EXPECT_EQ(gpus.value().count, count) << flags;
  }
  for (const char* flag : {"--tres-per-task=gres/gpu:a100=2", "--tres-per-task=gres:gpu:a100:2"})
    EXPECT_EQ(request_of(flag).resources.gpus_per_task.value().count, 2) << flag;
  EXPECT_FALSE(request_of("--gres=gpu:0").resources.gpus_per_node);
  EXPECT_THAT(complaint(try_options(kSbatch, "--gres=gpu:a100:x")), HasSubstr("gpu:TYPE:COUNT"));
}

TEST(Options, NoneIsDroppedInSilence) {
  EXPECT_THAT(complaint(try_options(kSrun, "--container=x")), HasSubstr("--container is not available"));
  EXPECT_EQ(try_options(kSbatch, "--time=x").error().exit_code, kExitBadOption);
  EXPECT_THAT(complaint(try_options(kSbatch, "--mem=1G --mem-per-cpu=1G")), HasSubstr("mutually exclusive"));
  EXPECT_THAT(complaint(try_options(kSbatch, "--array=0-1000000")), HasSubstr("at most 1000000 tasks"));
}

TEST(Options, ExportKeepsQuotedCommas) {
  const ExportRule rule = must(try_options(kSbatch, "--export=ALL,A='1,2',B,'C=3,4'")).export_rule;
  EXPECT_TRUE(rule.all);
  EXPECT_THAT(rule.entries, ElementsAre("A='1,2'", "B", "C=3,4"));
}

// The expected values are Slurm's.
TEST(Directives, AreSplitBySlurmsRules) {
  EXPECT_EQ(name_from("#SBATCH -J \"a#b\" # comment"), "a#b");
  EXPECT_EQ(name_from("#SBATCH -J a\\#b"), "a#b");
  EXPECT_EQ(name_from("#SBATCH --job-name=x#y"), "x");
  EXPECT_EQ(name_from("#SBATCH -J 'a \"b'"), "a \"b");
  EXPECT_EQ(name_from("#SBATCH-J $HOME"), "$HOME");
  EXPECT_EQ(name_from("#SBATCH -J\n#SBATCH -N2"), "-N2");
  EXPECT_EQ(
      name_from(
          "  # comment\n\n#SBATCH --job early\n##SBATCH -J off\n# SBATCH -J off\ntrue\n#SBATCH -J late"),
      "early");
}

TEST(Directives, ErrorsGiveFileLineAndTheNearestName) {
  EXPECT_THAT(complaint(script_options("#SBATCH -t 5\n#SBATCH --gpu-per-node=a100:1")),
              AllOf(HasSubstr("job.sh:3: unrecognized option '--gpu-per-node=a100:1'"),
                    HasSubstr("Did you mean --gpus-per-node?")));
  EXPECT_THAT(complaint(script_options("\n#SBATCH --mem=1.5G")),
              HasSubstr("job.sh:3: Invalid --mem specification"));
  EXPECT_THAT(complaint(script_options("#SBATCH -J my job")),
              HasSubstr("job.sh:2: Invalid directive found in batch script: job"));
  EXPECT_THAT(complaint(script_options("#SBATCH –time=1")), HasSubstr("typographic dash"));
  EXPECT_THAT(complaint(script_options("#SBATCH -J \"open")), HasSubstr("job.sh:2: Unmatched"));
}

TEST(Script, NoBreakSpaceEndsTheHeaderAsInSlurmButIsNamed) {
  const Header header = must(read_header("job.sh", "#!/bin/bash\n\u00a0\n#SBATCH -J lost\n"));
  EXPECT_THAT(header.settings, IsEmpty());
  EXPECT_THAT(header.warnings, ElementsAre(HasSubstr("job.sh:2: a no-break space ends the header")));
}

TEST(Script, RefusalsNameTheCause) {
  EXPECT_THAT(complaint(check_script("a.sh", "\xEF\xBB\xBF#!/bin/sh\n")), HasSubstr("byte order mark"));
  EXPECT_THAT(complaint(check_script("a.sh", "#!/bin/sh\r\n")), HasSubstr("DOS line breaks"));
  EXPECT_THAT(complaint(check_script("a.sh", "\xFF\xFE#")), HasSubstr("UTF-16"));
  EXPECT_THAT(complaint(check_script("a.sh", "\n#!/bin/sh\n")), HasSubstr("blanks before its #! line"));
  EXPECT_THAT(complaint(check_script("a.sh", "#!" + std::string(kMaxScriptBytes, 'x'))), HasSubstr("4 MiB"));
}

TEST(Script, RepairGivesWhatWasMeantAndLeavesQuotesAlone) {
  const RepairedScript script =
      repair_script("\xEF\xBB\xBF#!/bin/sh\r\n\u00a0\r\n#SBATCH\u00a0-J x\r\necho\u00a0'10\u00a0km'\r\n");
  EXPECT_EQ(script.text, "#!/bin/sh\n \n#SBATCH -J x\necho '10\u00a0km'\n");
  EXPECT_THAT(script.repairs, ElementsAre(HasSubstr("BOM"), HasSubstr("CRLF"),
                                          HasSubstr("on 3 lines as plain spaces, from line 2")));
  EXPECT_THAT(repair_script(script.text).repairs, IsEmpty());
}

TEST(JobUpdate, CannotShiftALimitThatIsAbsent) {
  EXPECT_THAT(complaint(updated_job({}, {"TimeLimit=-1:00"}, kMorning)), HasSubstr("Only a finite limit"));
}

}  // namespace
}  // namespace stoker
