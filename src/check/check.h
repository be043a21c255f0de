// What is wrong with a job script, and what it will get. Nothing of it is run, and what cannot be known draws
// no finding.
#pragma once

#include <functional>
#include <set>

#include "check/finding.h"
#include "check/outline.h"
#include "model/job_request.h"

namespace stoker {

// The machine that a script is submitted from. Without these, nothing is assumed of it.
struct Surroundings {
  std::function<std::optional<std::string>(const std::string& path)> read_script;  // one that the job starts
  std::function<bool(const std::string& path)> has_folder;
  std::function<bool()> opens_amd_gpus = [] { return false; };  // it may wait for a directory service
};

struct Subject {
  std::string name;
  std::string text;
  Settings overrides;  // from the command line and SBATCH_* variables
  // Present for a job that is being submitted. Otherwise arguments, and more options, may yet come.
  std::optional<Strings> arguments;
  const Cluster* cluster = nullptr;
  Surroundings surroundings;
};

struct Review {
  std::vector<Finding> findings;   // by file and place
  std::optional<Outline> outline;  // absent when the request cannot be read
  Strings step_logs;               // the patterns of srun's --output and --error, where they can be known

  int count(Level level) const;
};

Review check(const Subject& subject);

struct Mended {
  std::string text;  // with every safe repair made
  std::set<std::string> rules;
};
Mended mend(Subject subject);

}  // namespace stoker
