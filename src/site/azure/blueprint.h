// The cluster that stoker.conf asks for.
#pragma once

#include "site/azure/tokens.h"
#include "slurm/config_syntax.h"

namespace stoker::azure {

// The account through which stoker looks after each machine.
inline constexpr std::string_view kCaretaker = "stoker";

// Elastic nodes of one kind: a partition.
struct Pool {
  std::string name;
  std::string size;
  std::string image;
  int max_nodes = 0;
  bool is_mpi = false;
  bool is_spot = false;
  bool is_default = false;
};

struct Member {
  std::string name;
  std::string key_file;
  bool is_admin = false;
  std::string place;  // FILE:LINE
};

struct Host {
  std::string name;
  std::string size;
  std::string image;           // a marketplace's URN, or a resource's id
  const Pool* pool = nullptr;  // null for the scheduler and the login node
};

struct Blueprint {
  std::string name;
  std::string region;
  std::string group;
  SignIn sign_in;

  std::string network = "10.0";  // the first half of every address
  std::string ssh_from = "*";
  bool has_bastion = false;
  std::string image = "Canonical:ubuntu-24_04-lts:server:latest";
  std::string scheduler_size = "Standard_D4as_v5";
  std::string login_size = "Standard_D4as_v5";
  int home_gib = 256;
  std::vector<Pool> pools;
  std::vector<Member> members;

  int suspend_seconds = 300;  // or -1
  Seconds retry_time = 5min;
  Strings slurm_settings;

  // The file, whole, as the scheduler is to have it.
  std::string for_scheduler;

  // The settings that a running cluster cannot change.
  std::string identity() const;
  Host scheduler() const { return {name + "-scheduler", scheduler_size, image}; }
  Host login() const { return {name + "-login", login_size, image}; }
  // The scheduler, the login node, and every node that there may be.
  std::vector<Host> hosts() const;
  std::optional<Host> find_host(std::string_view host) const;
  std::string hostlist_of(const Pool& pool) const;
  bool is_head(std::string_view host) const { return host == scheduler().name || host == login().name; }
};

Result<Blueprint> read_blueprint(const std::string& path, const FileReader& read);

}  // namespace stoker::azure
