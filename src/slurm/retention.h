// How long finished jobs are kept, by stoker.conf.
#pragma once

#include "base/clock.h"
#include "slurm/config_syntax.h"

namespace stoker {

// Empty: for ever. A recording never outlasts its job.
struct Retention {
  std::optional<Seconds> jobs;
  std::optional<Seconds> recordings;
};

Result<Retention> read_retention(std::span<const ConfigSetting> settings);

}  // namespace stoker
