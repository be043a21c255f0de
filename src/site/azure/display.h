// What `cloud plan` and `cloud status` print.
#pragma once

#include "site/azure/preflight.h"
#include "site/azure/standing.h"

namespace stoker::azure {

// Each with its fix, if it needs one.
std::string assurance_lines(std::span<const Assurance> assurances);

std::string plan_text(const Preflight& checked, std::span<const Resource> resources,
                      const Blueprint& blueprint);
// `first_nodes` has the machine of each partition's first node.
std::string plan_json(const Preflight& checked, std::span<const Resource> resources,
                      std::span<const Resource> first_nodes, const Blueprint& blueprint);

struct CloudStatus {
  Time now;
  std::vector<Holding> holdings;
  std::vector<NodeStanding> nodes;
  std::string trouble;  // why Slurm's side is unknown, if it is
  std::optional<double> past_hours;
};

std::string status_text(const CloudStatus& status, const Blueprint& blueprint);
std::string status_json(const CloudStatus& status, const Blueprint& blueprint);

}  // namespace stoker::azure
