// What a cluster's folder remembers between commands. Hosts and users keep their numbers for good: an address
// or a uid that moved would belong to somebody else.
#pragma once

#include "site/azure/blueprint.h"

namespace stoker::azure {

// What a marketplace image must be bought as.
struct Purchase {
  std::string image;
  std::string publisher;
  std::string product;
  std::string plan;
};

inline constexpr std::string_view kThroughBastion = "bastion";

struct Roster {
  std::string identity;  // while there is a cluster
  bool was_ready = false;
  std::string public_address;  // the login node's, or kThroughBastion
  std::string slurm_version;   // the scheduler's
  Strings hosts;
  Strings users;
  Strings accelerated_sizes;
  std::vector<Purchase> purchases;

  // Gives numbers to the hosts and users that have none.
  Result<> enrol(const Blueprint& blueprint);
  std::string address_of(std::string_view host, const Blueprint& blueprint) const;
  int uid_of(std::string_view user) const;

  std::string text() const;
};

// An empty one if there is no such file.
Result<Roster> read_roster(const std::string& path);

}  // namespace stoker::azure
