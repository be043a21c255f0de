// Whether Azure would make the cluster: its sizes, quotas, images and permissions. It changes nothing.
#pragma once

#include "site/azure/cloud.h"
#include "site/setup/cloud_sizes.h"

namespace stoker::azure {

struct Assurance {
  enum class Level { Ok, Warning, Error };

  Level level = Level::Ok;
  std::string subject;  // size, quota, image, terms, permissions, users, settings or machines
  std::string finding;
  std::string fix;
};

struct Preflight {
  std::vector<Assurance> assurances;
  std::map<std::string, CloudSize> sizes;  // by their names in lower case
  Strings accelerated_sizes;
  std::vector<Purchase> purchases;
  std::vector<Purchase> unaccepted;
  std::vector<Holding> holdings;
  bool has_group = false;

  bool has(const Kind& kind, std::string_view name) const;
  bool passes() const { return !contains(assurances, Assurance::Level::Error, &Assurance::level); }
};

enum class Terms { MustBeAccepted, WillBeAccepted };

Result<Preflight> preflight(Cloud& cloud, Terms terms);

Result<> accept_terms(ResourceManager& azure, const Purchase& purchase);

}  // namespace stoker::azure
