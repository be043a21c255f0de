// All that the doctor learns about a node before it judges.
#pragma once

#include "base/clock.h"
#include "meter/machine.h"
#include "site/setup/infiniband.h"
#include "slurm/node_config.h"

namespace stoker {

struct NodeConfiguration {
  std::string file;
  std::optional<NodeDeclaration> node;  // absent on a controller that runs no jobs
  ConfigLine settings;                  // of the whole cluster
  std::string controller;               // its address, if one is given
  bool has_other_hosts = false;
};

// Without a `node`, that of this host.
Result<NodeConfiguration> read_node_configuration(const std::string& file,
                                                  const std::optional<std::string>& node);

struct DeviceFile {
  enum class Kind { Missing, Device, Other };

  std::string path;
  Kind kind = Kind::Missing;
  mode_t mode = 0;
  std::string group;
  Strings outsiders;  // the users that were asked about and are not in that group
};

struct Resolution {
  std::string name;
  Result<Strings> addresses;
};

struct Examination {
  NodeConfiguration configuration;
  Strings users;
  int wanted_ports = 0;

  Machine machine;
  std::vector<DeviceFile> devices;  // those of gres.conf, and those that their driver needs beside them
  // Versions. Empty for what is not there.
  std::string nvidia_driver;
  std::string cuda_library;
  std::string amd_driver;
  std::string rocm;
  std::vector<InfinibandPort> ports;
  std::optional<std::int64_t> lockable_bytes;  // absent: unlimited
  bool is_limit_of_slurmd = false;             // or else our own
  Resolution controller_name;
  Resolution own_name;
  std::optional<Result<>> munge;  // absent where Slurm uses something else
  Result<Seconds> clock_lead;     // on the controller's; an error when that does not answer
  bool is_clock_synchronised = false;
};

// Those who can log in. Listing them may take a directory service long.
Strings ordinary_users();

// Within 45 s, whatever hangs, which leaves a HealthCheckProgram the time to drain the node.
Examination examine(NodeConfiguration configuration, const Strings& users);

}  // namespace stoker
