// What a cluster has in Azure. Nothing here changes or deletes a resource that lacks the cluster's tag.
#pragma once

#include "site/azure/manager.h"
#include "site/azure/resources.h"

namespace stoker::azure {

struct Holding {
  const Kind* kind = nullptr;
  std::string name;
  bool is_ours = false;
  std::string state;  // of its provisioning, in lower case
  // Of a machine.
  std::string size;
  std::optional<Time> created;
  std::string principal;
  std::string public_key;
  // Of a public address.
  std::string address;

  // The host that a machine, an interface or a disk is for.
  std::string host() const;
};

class Estate {
 public:
  Estate(const Blueprint& blueprint, ResourceManager& azure) : blueprint_(blueprint), azure_(azure) {}

  // Ours or not.
  Result<std::optional<Holding>> find(const Kind& kind, std::string_view name);
  // Only ours.
  Result<std::vector<Holding>> list(std::span<const Kind* const> kinds);
  // The machine, the interface and the disk of that host, or else of all.
  Result<std::vector<Holding>> machinery(std::optional<std::string_view> host = {});
  Result<bool> is_running(std::string_view host);

  Result<> make(const Resource& resource);
  Result<> remove(const Kind& kind, std::string_view name);

  // Whether the host has a machine that works, once Azure is done with whatever it was doing to it.
  Result<bool> has_machine(std::string_view host);
  Result<> raze(std::string_view host);
  // Also the group, if we made it and it is empty. Returns what it still holds.
  Result<Strings> raze_all(const std::function<void(const Holding&)>& announce);

 private:
  Holding holding_in(const Json& document, const Kind& kind) const;

  const Blueprint& blueprint_;
  ResourceManager& azure_;
};

}  // namespace stoker::azure
