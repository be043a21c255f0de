// A cluster's folder, opened: on its administrator's machine, or the scheduler's copy.
#pragma once

#include <memory>

#include "base/fd.h"
#include "site/azure/estate.h"

namespace stoker::azure {

class Cloud {
 public:
  // Without a name: this folder if it has a stoker.conf, and else the scheduler's.
  static Result<std::unique_ptr<Cloud>> open(const std::optional<std::string>& named);

  Cloud(std::string root, Blueprint wanted, Roster known);
  Cloud(const Cloud&) = delete;
  Cloud& operator=(const Cloud&) = delete;

  bool is_on_scheduler() const;
  // Of a file that holds a secret or our own state.
  std::string private_path(std::string_view name) const;
  Result<> save_roster() const;
  // Makes the ssh key and the munge key if there are none.
  Result<> provide_keys() const;
  Result<std::string> public_key() const;

  enum class Queueing { Wait, GiveUp };
  // Held while the descriptor is open. It is closed if another process has the lock and we gave up.
  Result<Fd> lock(std::string_view name, Queueing queueing) const;

  // A new machine, in the place of any that the host has. After a failure, parts of it may be left.
  Result<> build(const Host& host);

  const std::string folder;
  const Blueprint blueprint;
  Roster roster;
  ResourceManager azure;
  Estate estate;
};

}  // namespace stoker::azure
