#include "commands/sbcast.h"

#include <sys/stat.h>

#include <cstdio>

#include "base/files.h"
#include "commands/help.h"
#include "commands/query.h"
#include "engine/client.h"
#include "slurm/job_ids.h"

namespace stoker {
namespace {

constexpr std::string_view kOneCopy = "no meaning here: all nodes see one copy";

constexpr auto kSbcastFlags = std::to_array<Flag>({
    {"compress", 'C', "[TYPE]", kOneCopy},
    {"exclude", 0, "PATHS", kOneCopy},
    {"fanout", 'F', "N", kOneCopy},
    {"force", 'f', "", "replace the destination if it exists"},
    query::kHelp,
    {"jobid", 'j', "JOB", "the job, when sbcast is not run inside it"},
    {"preserve", 'p', "", "keep the file's times as well as its mode"},
    {"send-libs", 0, "[yes|no]", kOneCopy},
    {"size", 's', "SIZE", kOneCopy},
    {"timeout", 't', "SECONDS", kOneCopy},
    {"treewidth", 0, "N", kOneCopy},
    query::kUsage,
    query::kVerbose,
    query::kVersion,
});

Result<> copy_content(const Fd& from, const Fd& to) {
  for (std::string block;; block.clear()) {
    const ssize_t count = read_some(from.get(), block);
    if (count < 0) return fail_errno("cannot read");
    if (count == 0) return {};
    TRY(write_all(to.get(), block));
  }
}

// Under another name first, so that a file may be copied onto itself, and no task sees half of it.
Result<> copy_file(const std::string& source, const std::string& destination, bool keep_times) {
  const Fd from = TRY(open_file(source, O_RDONLY));
  struct stat status {};
  fstat(from.get(), &status);
  const std::string draft = fmt::format("{}.sbcast{}", destination, getpid());
  const Fd to = TRY(open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600));
  Result<> copied = copy_content(from, to);
  fchmod(to.get(), status.st_mode & ACCESSPERMS);
  if (keep_times) futimens(to.get(), std::array{status.st_atim, status.st_mtim}.data());
  if (copied && std::rename(draft.c_str(), destination.c_str()) != 0)
    copied = fail_errno("cannot replace it");
  if (copied) return {};
  unlink(draft.c_str());
  return Failure{copied.error()}.within(fmt::format("{} to {}", source, destination));
}

Result<int> answer_sbcast(const CommandLine& line) {
  if (line.operands.size() != 2) return fail("Need two file names, have {} names", line.operands.size());
  const auto id = query::setting(line, "jobid", "SLURM_JOB_ID");
  if (!id) return fail("Need a job id to run this command.").advise("Run it inside a job, or give --jobid.");
  const JobSelector selector = TRY(parse_job_selector(*id));
  const auto jobs = TRY(list_queue({.ids = {selector.id}, .with_finished = false, .with_steps = false}));
  if (std::ranges::none_of(jobs, holds_resources, &JobRecord::state))
    return fail("Slurm job {} lookup error: Invalid job id specified", *id);

  const std::string& source = line.operands[0];
  std::string destination = line.operands[1];
  if (destination.ends_with('/')) destination += base_name(source);
  if (exists(destination) && !line.has("force") && !variable("SBCAST_FORCE")) {
    return fail("Can't open `{}`: File exists", destination).advise("--force replaces it.");
  }
  TRY(copy_file(source, destination, line.has("preserve") || variable("SBCAST_PRESERVE")));
  return 0;
}

}  // namespace

constexpr query::Command kSbcastCommand{
    .synopsis = "sbcast [OPTIONS] SOURCE DESTINATION",
    .summary = "Copy a file to the job's nodes, which here share one file system.",
    .example = "sbcast --force data.tar /tmp/data.tar",
    .flags = kSbcastFlags,
    .answer = answer_sbcast,
    .takes_operands = true};

Result<int> sbcast(Arguments arguments) { return query::run(kSbcastCommand, arguments); }

}  // namespace stoker
