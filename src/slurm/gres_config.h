// Generic resources: a node's Gres= in slurm.conf, and what gres.conf adds to it.
#pragma once

#include <map>

#include "model/resources.h"
#include "slurm/config_syntax.h"

namespace stoker {

struct NodeGres {
  std::vector<GpuCount> gpus;  // empty when GPUs are not mentioned; gpu:0 is a mention
  std::vector<Gres> others;
};

// NAME[:TYPE][:no_consume][:COUNT],...
Result<NodeGres> read_node_gres(const ConfigSetting& setting);

struct DeclaredGpu {
  std::string type;
  std::string file;                       // empty when gres.conf gives none
  std::optional<std::uint8_t> variables;  // absent when neither Flags nor AutoDetect narrows them
};

class GresConfig {
 public:
  static Result<GresConfig> read(std::span<const ConfigLine> lines);

  // A node's GPUs. `counts`, from slurm.conf, says how many there are; gres.conf gives their order,
  // files, variables and missing types. Without counts, all that gres.conf lists for the node.
  Result<std::vector<DeclaredGpu>> gpus_of(const std::string& node, std::vector<GpuCount> counts) const;

 private:
  // What one line says about GPUs.
  struct Entry {
    std::string place;
    bool names_nodes = false;
    std::string type;
    Strings files;  // one for each GPU, even if empty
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
