#include "engine/cluster_source.h"

#include "base/files.h"
#include "base/identity.h"
#include "slurm/cluster_config.h"
#include "slurm/settings.h"

namespace stoker {
namespace {

constexpr std::size_t kMaxConfigMiB = 64;
constexpr int kUsualShardsPerGpu = 8;

Result<std::string> read_config_file(const std::string& path) {
  return read_file_within(path, kMaxConfigMiB);
}

Result<Cluster> load_files(const std::string& slurm_conf, const NodeMaker& make_node) {
  const auto real = real_path(slurm_conf);
  if (!real) return Failure{real.error()}.advise("It is a link that leads nowhere. Mend it or remove it.");
  ClusterFiles files{.slurm_conf = *real};
  if (std::string gres = resolve(folder_of(*real), "gres.conf"); is_taken(gres))
    files.gres_conf = std::move(gres);
  if (std::string site = resolve(folder_of(*real), "site.conf"); is_taken(site))
    files.site_conf = std::move(site);
  return read_cluster(files, read_config_file, make_node);
}

Cluster unconfigured_cluster(Node machine) {
  Cluster cluster{.name = std::string{kDefaultClusterName}};
  cluster.settings.whole_cores = false;
  cluster.settings.defaults.memory_per_cpu = std::max<MiB>(1, machine.memory / machine.cpus);
  for (Gpu& gpu : machine.gpus) gpu.shards = kUsualShardsPerGpu;
  cluster.nodes.push_back(std::move(machine));
  cluster.partitions.push_back(
      {.name = "local", .nodes = {0}, .is_default = true, .defaults = cluster.settings.defaults});
  return cluster;
}

bool is_this_host(std::string_view name, std::string_view host) {
  const std::string_view short_name = cut(name, '.').before;
  return equal_ignoring_case(short_name, host) || equal_ignoring_case(short_name, "localhost");
}

Result<Cluster> load_machines(const std::string& folder, const std::function<Machine()>& this_machine) {
  const std::string slurm_conf = resolve(folder, "slurm.conf");
  if (!is_taken(slurm_conf)) return unconfigured_cluster(this_machine().node);

  const std::string host = host_name();
  std::optional<NodeDeclaration> real;
  return load_files(slurm_conf, [&](const NodeDeclaration& node) -> Result<Node> {
    if (!is_this_host(node.name, host) && !is_this_host(node.host, host)) return virtual_node(node);
    if (real) {
      return fail("{}: {} and {} ({}) are both this machine", node.place, node.name, real->name, real->place)
          .advise(
              "Only one node may have {} or localhost as its NodeName or NodeHostname. Any other name "
              "makes a virtual node.",
              host);
    }
    real = node;
    const Machine machine = this_machine();
    return real_node(node, machine.node, machine.gpu_files);
  });
}

}  // namespace

Result<Cluster> load_cluster(const std::string& folder, const std::function<Machine()>& this_machine) {
  Cluster cluster = TRY(load_machines(folder, this_machine));
  for (Partition& partition : cluster.partitions) {
    for (const std::string& name : partition.allow_groups) {
      if (const auto gid = find_group(name)) partition.allowed_gids.push_back(*gid);
    }
  }
  if (const std::string own = resolve(folder, kSettingsFile); is_taken(own))
    TRY(apply_own_settings(TRY(read_settings(own, read_config_file)), cluster));
  return cluster;
}

Result<Retention> load_retention(const std::string& folder) {
  const std::string own = resolve(folder, kSettingsFile);
  return is_taken(own) ? read_retention(TRY(read_settings(own, read_config_file))) : Retention{};
}

Result<Cluster> load_virtual_cluster(const std::string& folder) {
  const std::string slurm_conf = is_folder(folder) ? resolve(folder, "slurm.conf") : folder;
  if (!is_taken(slurm_conf)) {
    return fail("there is no slurm.conf in {}{}", folder, is_folder(folder) ? "" : ", which does not exist")
        .advise(
            "Name a folder that has the cluster's slurm.conf, and its gres.conf if it has one. On a "
            "cluster they are usually in /etc/slurm, and `stoker cluster import DIR` makes such a folder.");
  }
  return load_files(slurm_conf, virtual_node);
}

}  // namespace stoker
