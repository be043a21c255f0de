// Checking a script from this machine, for `check` and `run`.
#pragma once

#include "base/flags.h"
#include "check/check.h"

namespace stoker {

class Checker {
 public:
  // Against the cluster in that folder.
  static Result<Checker> for_folder(const std::string& folder);
  // Against the cluster where jobs would run, if it can be learnt. `on` is the value of --on.
  static Checker at_hand(std::optional<std::string> on);
  Checker() = default;

  // With this process's variables and files. `options` may come from anywhere but the script.
  Subject subject(std::string name, std::string text, Settings options);
  Review review(const Subject& subject);

  // Why it goes without the cluster, if it does.
  const std::optional<Error>& obstacle() const { return obstacle_; }

 private:
  std::optional<Cluster> cluster_;
  std::optional<Error> obstacle_;
  std::optional<std::string> on_;
  bool may_be_stale_ = false;
};

// Shows the errors and warnings of a job that is about to be submitted. Fails on an error, unless --force is
// given.
Result<> check_before_submitting(const CommandLine& line, const Submission& job);

}  // namespace stoker
