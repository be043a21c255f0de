// Asking a site's Slurm about itself, as any user may.
#pragma once

#include <functional>

#include "base/subprocess.h"
#include "slurm/answers/site_facts.h"

namespace stoker {

// Runs a command, given by its bare name, where the site's Slurm is.
using SiteShell = std::function<Result<Answer>(const Invocation&)>;

struct Survey {
  Facts config;
  std::vector<Facts> nodes;
  std::vector<Facts> partitions;
  std::vector<Facts> qos;
  // Of the user who asked.
  Strings groups;  // empty: unknown
  std::vector<Facts> associations;
  std::string default_account;

  Strings gaps;  // what could not be learnt, a sentence each
};

// Fails when the controller does not answer. It manages without the database.
Result<Survey> survey_site(const SiteShell& shell);

}  // namespace stoker
