// The tables of sacctmgr.
#pragma once

#include "slurm/account_words.h"
#include "slurm/output/report.h"

namespace stoker::output {

// What follows `sacctmgr show`.
struct EntityQuery {
  Entity entity = Entity::Qos;
  Conditions where;
  Strings fields;  // those of format=, or the entity's own
  bool with_associations = false;
  bool with_sub_accounts = false;
  bool as_tree = false;
  bool only_own_limits = false;  // WOPLimits
};

Result<EntityQuery> parse_entity_query(std::span<const std::string> arguments, bool with_associations);

// The fields are the query's, not the format's.
Result<std::string> report_entities(const EntityQuery& query, const AccountBook& book,
                                    const std::string& cluster, ReportFormat format, const Style& style);

std::vector<Heading> entity_headings();

}  // namespace stoker::output
