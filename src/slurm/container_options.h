// The --container-* options, by the rules of pyxis, the Slurm plug-in that defines them.
#pragma once

#include "base/result.h"
#include "model/job_request.h"

namespace stoker {

struct ContainerRequest {
  // What a name that is already in use means.
  enum class Mode { Auto, Create, Exec, NoExec };

  std::string image;
  std::string name;  // without pyxis_
  Mode mode = Mode::Auto;
  Strings mounts;  // SRC[:DST[:FLAGS]]
  std::string workdir;
  Strings kept_variables;
  std::string save;
  Strings unshared;  // of net, ipc and uts
  // Where these are absent, enroot.conf decides.
  std::optional<bool> mounts_home;
  std::optional<bool> is_root;
  std::optional<bool> is_writable;
  std::optional<bool> runs_entrypoint;
  bool logs_entrypoint = false;

  Settings given;  // what it was read from

  bool is_wanted() const { return !image.empty() || !name.empty(); }
};

bool is_container_option(std::string_view name);

// PYXIS_CONTAINER_*, and with `inherits` what sbatch or salloc handed on.
Settings container_settings_from(const Environment& environment, bool inherits);
// `settings` are in the order of their origins, and may hold any other option too.
Result<ContainerRequest> read_container_request(const Settings& settings);

// As sbatch and salloc hand it on to the job.
void hand_on(const ContainerRequest& request, Environment& environment);
void forget_container(Environment& environment);

// One word for each option, as in --container-image=X, and back.
Strings container_flags(const ContainerRequest& request);
Settings container_settings_from(std::span<const std::string> flags);

}  // namespace stoker
