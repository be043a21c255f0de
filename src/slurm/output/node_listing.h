// sinfo's table. Nodes share a row when the chosen fields cannot tell them apart.
#pragma once

#include "slurm/output/listing.h"
#include "slurm/output/node_state.h"

namespace stoker::output {

struct NodeQuery {
  Strings partitions;  // empty: all that are not hidden
  Strings nodes;       // empty: all
  NodeStateFilter states;
  bool with_hidden = false;
  bool by_node = false;  // a row for each node and partition
  bool exact = false;    // no row reads "32+"

  // These choose the format when none is given.
  bool is_long = false;
  bool summary = false;
  bool reasons = false;
  std::optional<Format> format;
  std::optional<std::string> order;
};

std::vector<FieldName> node_field_names();

Result<Listing> list_nodes(const ClusterStatus& status, const NodeQuery& query, const Style& style);

}  // namespace stoker::output
