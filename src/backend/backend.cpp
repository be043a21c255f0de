#include "backend/backend.h"

#include "backend/local.h"
#include "base/files.h"
#include "base/process.h"

namespace stoker {
namespace {

bool slurm_is_configured() {
  for (const char* file : {"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf",
                           "/run/slurm/conf/slurm.conf"}) {
    if (exists(file)) return true;
  }
  return variable("SLURM_CONF_SERVER") || exists(variable("SLURM_CONF").value_or(""));
}

// A wrong guess would run a training job on a login node.
Result<> check_that_local_is_meant() {
  const auto sbatch = variable(kEngineVariable) ? std::nullopt : find_real_slurm();
  if (!sbatch) return {};
  constexpr std::string_view kLocal = "To run on this very machine, give --on local or set STOKER_ON=local.";
  if (slurm_is_configured()) {
    return fail("this machine belongs to a Slurm cluster ({}), and stoker cannot drive one", *sbatch)
        .advise("Use Slurm's own commands. {}", kLocal)
        .exit_code(kExitMisuse);
  }
  return fail(
             "a real Slurm is installed ({}) but its configuration is not to be found, so say where to run "
             "with --on",
             *sbatch)
      .advise("{}", kLocal)
      .exit_code(kExitMisuse);
}

}  // namespace

bool is_stoker(const std::string& program) {
  const std::string real = real_path(program).value_or("");
  return base_name(real) == "stoker" || real == own_executable();
}

std::optional<std::string> find_real_slurm() {
  const Strings programs = find_programs("sbatch", variable("PATH").value_or(""));
  const auto real = std::ranges::find_if_not(programs, is_stoker);
  return real == programs.end() ? std::nullopt : std::optional{*real};
}

Result<std::unique_ptr<Backend>> open_backend(std::optional<std::string> on) {
  if (!on) on = variable("STOKER_ON");
  if (!on) TRY(check_that_local_is_meant());
  if (on.value_or("local") != "local")
    return fail("there is no back end \"{}\"", *on)
        .advise("The only one is --on local.")
        .exit_code(kExitMisuse);
  return std::make_unique<LocalBackend>();
}

}  // namespace stoker
