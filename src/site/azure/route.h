// Reaching a cluster's machines over ssh. From outside, the way to all of them is through the login node.
#pragma once

#include "backend/ssh/link.h"
#include "base/subprocess.h"
#include "site/azure/cloud.h"

namespace stoker::azure {

class Route {
 public:
  // Opens the Bastion's tunnel, if there is one to go through.
  static Result<Route> to(Cloud& cloud);

  Route(Route&&) noexcept = default;
  Route& operator=(Route&&) = delete;
  ~Route();

  // The command for the far end goes after these words.
  Strings ssh(const std::string& host, std::string_view user = kCaretaker, const Strings& options = {}) const;
  // As Slurm's own user, or as root.
  Result<Answer> run_on_scheduler(const Strings& argv) const;

  // Returns the version of its Slurm. `check` is called between tries, and may end the wait with an error.
  Result<std::string> await_first_boot(const Host& host, const std::function<Result<>()>& check) const;
  enum class Arrival { New, Running };
  Result<> deliver_parcel(const Host& host, Arrival arrival) const;

 private:
  explicit Route(const Cloud& cloud) : cloud_(cloud) {}
  Result<> open_tunnel();

  const Cloud& cloud_;
  std::string door_;  // the login node's address from here; empty from inside
  int door_port_ = 22;
  std::unique_ptr<Companion> tunnel_;
};

// As one line for a shell.
std::string command_text(const Strings& argv);

// Calls `attempt` until it says true, at growing intervals. False once `patience` is over.
Result<bool> keep_trying(Minutes patience, const std::function<Result<bool>()>& attempt);

}  // namespace stoker::azure
