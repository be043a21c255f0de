// The tables of sacctmgr and sshare. There are no users, accounts or shares to list; the one QOS is "normal".
#pragma once

#include "slurm/output/report.h"

namespace stoker::output {

enum class Entity { Account, Association, Cluster, Qos, User, WcKey };

// What follows `sacctmgr show`.
struct EntityQuery {
  Entity entity = Entity::Qos;
  Strings names;   // empty: all
  Strings fields;  // those of format=, or the entity's own
};

Result<EntityQuery> parse_entity_query(std::span<const std::string> arguments, bool with_associations);

// The fields are the query's, not the format's.
Result<std::string> report_entities(const EntityQuery& query, const std::string& cluster, ReportFormat format,
                                    const Style& style);

std::vector<Heading> entity_headings();

inline constexpr std::string_view kShareFormat =
    "Account,User,RawShares,NormShares,RawUsage,EffectvUsage,FairShare";
inline constexpr std::string_view kLongShareFormat =
    "Account,User,RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare,LevelFS,GrpTRESMins,"
    "TRESRunMins";

std::span<const Heading> share_headings();

}  // namespace stoker::output
