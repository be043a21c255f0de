#include "slurm/output/share_listing.h"

#include <array>

#include "base/identity.h"
#include "slurm/account_words.h"
#include "slurm/limit_keys.h"

namespace stoker::output {
namespace {

struct ShareRow : Standing {
  std::string_view cluster;
  int indent = 0;
  double total_usage = 0;
};
using Row = const ShareRow&;

std::string fraction(double number) { return fmt::format("{:f}", number); }

std::string level_share(Row r) {
  if (r.depth == 0) return "";
  if (r.shares == 0) return fraction(0);
  return r.usage_of_level > 0 ? fraction(r.share_of_level / r.usage_of_level) : "inf";
}

// In Slurm's order, and with a 0 for those that it always has.
std::string minutes(const TresCounts& counts) {
  TresCounts shown{{"cpu"}, {"mem"}, {"node"}, {"billing"}};
  for (const TresCount& count : counts) {
    const auto place = std::ranges::find(shown, count.tres, &TresCount::tres);
    (place != shown.end() ? *place : shown.emplace_back()) = count;
  }
  return format_tres_counts(shown, false);
}

constexpr auto kFields = std::to_array<ReportField<ShareRow>>({
    {{"Account", -20}, [](Row r) { return std::string(r.indent, ' ') + r.account; }},
    {{"Cluster"}, [](Row r) { return r.cluster; }},
    {{"EffectvUsage", 13}, [](Row r) { return fraction(r.usage_of_level); }},
    {{"FairShare"}, [](Row r) { return r.factor ? fraction(*r.factor) : ""; }},
    {{"GrpTRESMins", 30}, [](Row r) { return format_tres_counts(r.budget_minutes, false); }},
    {{"GrpTRESRaw", 30}, [](Row r) { return minutes(r.used_minutes); }},
    {{"ID", 6}, [](Row r) { return r.id != 0 ? Cell{r.id} : ""; }},
    {{"LevelFS"}, [](Row r) { return level_share(r); }},
    {{"NormShares", 11}, [](Row r) { return fraction(r.share_of_level); }},
    {{"NormUsage", 11},
     [](Row r) { return r.depth == 0 ? "" : fraction(r.total_usage > 0 ? r.usage / r.total_usage : 0); }},
    {{"Partition", 12}, [](Row r) { return r.partition; }},
    {{"RawShares"}, [](Row r) { return r.depth == 0 ? "" : Cell{r.shares}; }},
    {{"RawUsage", 11}, [](Row r) { return static_cast<std::int64_t>(r.usage); }},
    {{"TRESRunMins", 30}, [](Row r) { return minutes(r.booked_minutes); }},
    {{"User"}, [](Row r) { return r.user; }},
});

}  // namespace

std::vector<Heading> share_headings() { return headings_of(kFields); }

Result<std::string> report_shares(std::span<const Standing> standings, const std::string& cluster,
                                  const ShareQuery& query, const ReportFormat& format, const Style& style) {
  ReportWriter report = TRY(ReportWriter::start(share_headings(), format, style));
  std::vector<int> indents{0};  // for each depth: only the accounts that are shown indent what is in them
  for (const Standing& standing : standings) {
    ShareRow row{standing, cluster, indents.at(standing.depth), standings.front().usage};
    if (row.user.empty() && row.uid) row.user = user_name(*row.uid);
    const bool is_shown = is_chosen(query.accounts, row.account) &&
                          (row.is_user() ? is_chosen(query.users, row.user) : !query.only_users);
    if (is_shown) report.add(kFields, row);
    indents.resize(standing.depth + 1);
    indents.push_back(is_shown ? row.indent + 1 : 0);
  }
  return std::move(report).finish();
}

}  // namespace stoker::output
