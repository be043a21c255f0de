// One binary with many names: it acts on the name that it was called by, or else on its first argument.
#include <array>
#include <new>

#include "backend/ssh/far_end.h"
#include "base/console.h"
#include "base/files.h"
#include "base/version.h"
#include "cli/catalogue.h"
#include "commands/sacct.h"
#include "commands/sacctmgr.h"
#include "commands/salloc.h"
#include "commands/sbatch.h"
#include "commands/sbcast.h"
#include "commands/scancel.h"
#include "commands/scontrol.h"
#include "commands/sinfo.h"
#include "commands/sprio.h"
#include "commands/squeue.h"
#include "commands/srun.h"
#include "commands/sshare.h"
#include "commands/sstat.h"
#include "commands/stand_ins.h"
#include "engine/home.h"
#include "keeper/spawner.h"
#include "slurm/options.h"

namespace stoker {
namespace {

struct SlurmCommand {
  std::string_view name;
  Result<int> (*run)(Arguments);
};

constexpr auto kCommands = std::to_array<SlurmCommand>({
    {"sacct", sacct},
    {"sacctmgr", sacctmgr},
    {"salloc", salloc},
    {"sbatch", sbatch},
    {"sbcast", sbcast},
    {"scancel", scancel},
    {"scontrol", scontrol},
    {"sinfo", sinfo},
    {"sprio", sprio},
    {"squeue", squeue},
    {"srun", srun},
    {"sshare", sshare},
    {"sstat", sstat},
});
static_assert(std::ranges::equal(kCommands, kSlurmCommands, {}, &SlurmCommand::name),
              "the engine links these names");

std::string overview() {
  std::string text = fmt::format("Usage: stoker COMMAND [OPTIONS]\n\n{}\n\n", kWhatStokerIs);
  for (const Verb* verb : kVerbs)
    text += fmt::format("  {:<11} {}\n", verb->name, cut(verb->summary, '\n').before);
  return text +
         fmt::format(
             "\nSlurm's commands, as `stoker NAME` or through `stoker link`:\n  {}\n  {}\n\nExample:\n  "
             "{}\n\nEach command has --help.\n",
             join(kSlurmCommands, " "), join(kSiteCommands, " "), kRunVerb.example);
}

Result<int> dispatch(std::string_view name, Arguments arguments) {
  if (const auto* command = std::ranges::find(kCommands, name, &SlurmCommand::name);
      command != kCommands.end()) {
    set_program_name(std::string{name});
    return command->run(arguments);
  }
  if (const auto* site = std::ranges::find(kSiteCommands, name); site != kSiteCommands.end()) {
    set_program_name(std::string{name});
    return run_verb(*kSiteVerbs.at(site - kSiteCommands.begin()), arguments);
  }
  if (name == kFarEndMode) return far_end(arguments);
  Strings names{kSlurmCommands.begin(), kSlurmCommands.end()};
  for (const Verb* verb : kVerbs) {
    if (verb->name == name) return run_verb(*verb, arguments);
    names.emplace_back(verb->name);
  }
  if (name == "help" && !arguments.empty()) return dispatch(arguments.front(), Strings{"--help"});
  if (name == "help" || name == "--help" || name == "-h") {
    print_text(overview());
  } else if (name == "--version" || name == "-V") {
    print("stoker {}\n", version());
  } else {
    const auto meant =
        exists(std::string{name}) ? std::optional{fmt::format("run {}", name)} : nearest(name, names);
    return misuse("there is no command \"{}\"", name)
        .advise("{}",
                meant ? fmt::format("Did you mean `stoker {}`?", *meant) : "`stoker --help` lists them.");
  }
  return 0;
}

// Or the first file that we opened would take its number, and get what is printed.
void open_standard_streams() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

// It can allocate nothing, and must not run destructors that would.
void give_up_for_memory() {
  constexpr std::string_view kMessage =
      "stoker: error: out of memory\n  Ask for less, or raise `ulimit -v`.\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

int run_as(std::string_view called_as, Arguments arguments) {
  open_standard_streams();
  std::set_new_handler(give_up_for_memory);
  if (called_as == kKeeperName) return serve_as_spawner();
  if (const auto status = act_as_stand_in(called_as, arguments)) return *status;
  const bool is_slurm_name = contains(kSlurmCommands, called_as) || contains(kSiteCommands, called_as);
  if (!is_slurm_name && arguments.empty()) {
    std::ignore = write_all(STDERR_FILENO, overview());
    return kExitMisuse;
  }
  const auto status =
      is_slurm_name ? dispatch(called_as, arguments) : dispatch(arguments.front(), arguments.subspan(1));
  return status ? *status : complain(status.error());
}

}  // namespace
}  // namespace stoker

int main(int argc, char** argv) {
  const stoker::Strings words(argv, argv + argc);
  return words.empty() ? stoker::kExitMisuse
                       : stoker::run_as(stoker::base_name(words.front()), std::span{words}.subspan(1));
}
