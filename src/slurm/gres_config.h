// Generic resources: a node's Gres= in slurm.conf, and what gres.conf adds to it.
#pragma once

#include <map>

#include "model/resources.h"
#include "slurm/config_syntax.h"

namespace stoker {

struct NodeGres {
  std::vector<GpuCount> gpus;  // empty when GPUs are not mentioned; gpu:0 is a mention
  std::vector<Gres> others;
  std::vector<Gres> shards;  // by type, which may be empty; their sum is among the others
};

// NAME[:TYPE][:no_consume][:COUNT],...
Result<NodeGres> read_node_gres(const ConfigSetting& setting);

struct DeclaredGpu {
  std::string type;
  std::string file;                       // empty when gres.conf gives none
  std::optional<std::uint8_t> variables;  // absent when neither Flags nor AutoDetect narrows them
  int shards = 0;
};

// Evenly, among those of the type that have none yet. False when there is no such GPU.
bool deal_evenly(int shards, std::string_view type, std::span<DeclaredGpu> gpus);

class GresConfig {
 public:
  static Result<GresConfig> read(std::span<const ConfigLine> lines);

  // A node's GPUs. `counts`, from slurm.conf, says how many there are; gres.conf gives their order,
  // files, variables and missing types. Without counts, all that gres.conf lists for the node.
  Result<std::vector<DeclaredGpu>> gpus_of(const std::string& node, std::vector<GpuCount> counts) const;
  // Deals a node's shards out to its GPUs: as gres.conf says for single files or types, and the rest evenly.
  Result<> deal_shards(const std::string& node, const std::string& place, const NodeGres& gres,
                       std::span<DeclaredGpu> gpus) const;

 private:
  // What one line says about GPUs.
  struct Entry {
    std::string place;
    bool names_nodes = false;
    std::string type;
    Strings files;              // one for each GPU, even if empty
    std::optional<int> shards;  // on a Name=shard line, which has `shared_files` in place of `files`
    Strings shared_files;
    std::optional<std::uint8_t> flagged_variables;
    std::optional<std::uint8_t> detected_variables;  // 0: AutoDetect says nothing about them
  };

  static Result<Entry> read_entry(const ConfigLine& line);
  static std::optional<std::uint8_t> variables_of(std::string_view type,
                                                  std::span<const Entry* const> entries);
  std::vector<const Entry*> entries_of(const std::string& node) const;

  std::vector<Entry> entries_;
  // Positions in entries_. Those for every node are under the empty name.
  std::map<std::string, std::vector<std::size_t>> by_node_;
};

}  // namespace stoker
