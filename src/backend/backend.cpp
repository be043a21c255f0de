#include "backend/backend.h"

#include "backend/local.h"
#include "backend/slurm.h"
#include "backend/ssh.h"
#include "base/files.h"
#include "base/process.h"

namespace stoker {
namespace {

Result<std::unique_ptr<Backend>> open_slurm_backend() {
  const auto sbatch = find_real_slurm();
  if (!sbatch) {
    return fail("there is no real Slurm here: no sbatch is on PATH")
        .advise("Load the site's module for it, or reach the cluster with --on ssh://HOST.");
  }
  const std::string here = TRY(current_folder());
  return std::make_unique<SlurmBackend>(SlurmSite{folder_of(resolve(here, *sbatch))}, SlurmStore::locate());
}

}  // namespace

bool is_stoker(const std::string& program) {
  const std::string real = real_path(program).value_or("");
  return base_name(real) == "stoker" || real == own_executable();
}

std::optional<std::string> find_real_program(std::string_view name, std::string_view search_path) {
  const Strings programs = find_programs(name, search_path);
  const auto real = std::ranges::find_if_not(programs, is_stoker);
  return real == programs.end() ? std::nullopt : std::optional{*real};
}

std::optional<std::string> find_real_slurm() {
  return find_real_program("sbatch", variable("PATH").value_or(""));
}

std::optional<std::string> find_slurm_conf() {
  for (const std::string& file :
       Strings{variable("SLURM_CONF").value_or(""), "/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf",
               "/usr/local/etc/slurm.conf", "/run/slurm/conf/slurm.conf"}) {
    if (exists(file)) return file;
  }
  return std::nullopt;
}

// A wrong guess would run a training job on a login node.
Result<std::string> usual_backend() {
  const auto sbatch = variable(kEngineVariable) ? std::nullopt : find_real_slurm();
  if (!sbatch) return "local";
  if (find_slurm_conf() || variable("SLURM_CONF_SERVER")) return "slurm";
  if (Home::locate().is_shared) return "local";
  return fail(
             "a real Slurm is installed ({}) but its configuration is not to be found, so say where to run "
             "with --on",
             *sbatch)
      .advise(
          "Give --on local for this very machine, or --on slurm for the cluster. STOKER_ON sets it for good.")
      .exit_code(kExitMisuse);
}

Result<std::unique_ptr<Backend>> open_backend(std::optional<std::string> on) {
  if (!on) on = variable("STOKER_ON");
  if (!on) on = TRY(usual_backend());
  if (on == "local") return std::make_unique<LocalBackend>(Home::locate());
  if (on == kOwnEngine) return std::make_unique<LocalBackend>(Home::own());
  if (on == "slurm") return open_slurm_backend();
  if (lower(*on).starts_with("ssh:")) return open_ssh_backend(*on);
  return fail("there is no back end \"{}\"", *on)
      .advise("Give --on local, --on slurm or --on ssh://HOST.")
      .exit_code(kExitMisuse);
}

}  // namespace stoker
