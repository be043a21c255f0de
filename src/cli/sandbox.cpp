#include "commands/sandbox.h"

#include <unistd.h>

#include <array>

#include "base/console.h"
#include "base/environment.h"
#include "cli/verbs.h"

namespace stoker {
namespace {

constexpr auto kSandboxFlags = std::to_array<Flag>(
    {{"cluster", 0, "DIR", "the cluster that DIR/slurm.conf describes, not this machine"}});

Result<int> run_sandbox(const CommandLine& line, Arguments) {
  if (!line.operands.empty()) return run_in_sandbox(line.value("cluster"), line.operands);
  if (isatty(STDIN_FILENO) == 1) remark("this shell has a cluster of its own; `exit` ends it and its jobs");
  return run_in_sandbox(line.value("cluster"), {variable("SHELL").value_or("/bin/sh")});
}

}  // namespace

constexpr Verb kSandboxVerb{
    "sandbox",
    "[--cluster DIR] [-- COMMAND...]",
    "Run a command, or a shell, on a disposable cluster.\n"
    "Slurm's names are on its PATH. When it exits, its jobs and their history are gone.\n"
    "For GPUs and partitions that this machine lacks, give --cluster a folder of examples/clusters, or one\n"
    "from `stoker cluster import`.",
    "stoker sandbox -- sbatch --wait train.sh",
    kSandboxFlags,
    run_sandbox,
    FlagOrder::BeforeOperands};

}  // namespace stoker
