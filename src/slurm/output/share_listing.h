// sshare's table.
#pragma once

#include "model/accounts.h"
#include "slurm/output/report.h"

namespace stoker::output {

inline constexpr std::string_view kShareFormat =
    "Account,User,RawShares,NormShares,RawUsage,EffectvUsage,FairShare";
inline constexpr std::string_view kLongShareFormat =
    "Account,User,RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare,LevelFS,GrpTRESMins,"
    "TRESRunMins";

// An empty list has no say.
struct ShareQuery {
  Strings accounts;
  Strings users;
  bool only_users = false;
};

std::vector<Heading> share_headings();

Result<std::string> report_shares(std::span<const Standing> standings, const std::string& cluster,
                                  const ShareQuery& query, const ReportFormat& format, const Style& style);

}  // namespace stoker::output
