#include "slurm/output/priority_listing.h"

#include <array>

#include "base/identity.h"
#include "slurm/output/job_facts.h"

namespace stoker::output {
namespace {

struct PriorityRow {
  const JobRecord& job;
  std::string_view partition;
};
using Row = const PriorityRow&;

struct PriorityField {
  FieldName id;
  Getter<PriorityRow> value;
  const char* weight = "";
};

constexpr const char* kNoShare = "0.0000000";

constexpr auto kFields = std::to_array<PriorityField>({
    {{'a', "", "AGE"}, kNoShare, "0"},
    {{'A', "", "AGE"}, "0", "0"},
    {{'b', "", "ASSOC"}, kNoShare, "0"},
    {{'B', "", "ASSOC"}, "0", "0"},
    {{'c', "", "CLUSTER"}, [](Row r) { return r.job.cluster; }},
    {{'f', "", "FAIRSHARE"}, kNoShare, "0"},
    {{'F', "", "FAIRSHARE"}, "0", "0"},
    {{'i', "", "JOBID"}, [](Row r) { return r.job.id; }, "Weights"},
    {{'j', "", "JOBSIZE"}, kNoShare, "0"},
    {{'J', "", "JOBSIZE"}, "0", "0"},
    {{'n', "", "QOSNAME"}, [](Row r) { return job_qos(r.job); }},
    {{'N', "", "NICE"}, [](Row r) { return r.job.request.nice; }},
    {{'o', "", "ACCOUNT"}, [](Row r) { return or_null(r.job.request.account); }},
    {{'p', "", "PARTITION"}, kNoShare, "0"},
    {{'P', "", "PARTITION"}, "0", "0"},
    {{'q', "", "QOS"}, kNoShare, "0"},
    {{'Q', "", "QOS"}, "0", "0"},
    {{'r', "", "PARTITION"}, [](Row r) { return r.partition; }},
    {{'S', "", "SITE"}, "0", "1"},
    {{'t', "", "TRES"}, ""},
    {{'T', "", "TRES"}, ""},
    {{'u', "", "USER"}, [](Row r) { return user_name(r.job.uid); }},
    {{'y', "", "PRIORITY"}, [](Row r) { return priority_fraction(r.job); }},
    {{'Y', "", "PRIORITY"}, [](Row r) { return r.job.priority; }},
});

}  // namespace

std::string_view priority_format(bool is_long, bool normalized) {
  if (!is_long) return normalized ? "%.15i %9r %10y" : "%.15i %9r %.10Y %.10S";
  return normalized ? "%.15i %9r %.8u %10y %10a %10b %10f %10j %10p %10q %20t"
                    : "%.15i %9r %.8u %.10Y %.10S %.10A %.10B %.10F %.10J %.10P %.10Q %.11N %.20T";
}

std::vector<FieldName> priority_field_names() { return names_of(kFields); }

bool competes(const JobRecord& job, Time now) {
  return job.state == JobState::Pending && job.priority > 0 && job.eligible && *job.eligible <= now;
}

Listing list_priorities(std::span<const JobRecord> jobs, const Strings& partitions, const View& view,
                        const Style& style) {
  std::vector<PriorityRow> rows;
  for (const JobRecord& job : jobs) {
    for (const std::string& partition : job.request.partitions) {
      if (partitions.empty() || contains(partitions, partition)) rows.push_back({job, partition});
    }
  }
  return list_rows(kFields, rows, view, style);
}

Listing list_weights(const View& view, const Style& style) {
  struct OnlyRow {};
  std::vector<Field<OnlyRow>> weights;
  for (const PriorityField& field : kFields) weights.push_back({field.id, field.weight});
  return list_rows(weights, std::vector<OnlyRow>(1), view, style);
}

}  // namespace stoker::output
