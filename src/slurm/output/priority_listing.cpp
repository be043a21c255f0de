#include "slurm/output/priority_listing.h"

#include <array>
#include <cmath>

#include "base/identity.h"
#include "slurm/output/job_facts.h"

namespace stoker::output {
namespace {

struct PriorityRow {
  const JobRecord& job;
  std::string_view partition;
  PriorityFactors factors;
  const PrioritySettings& weights;
};
using Row = const PriorityRow&;

struct PriorityField {
  FieldName id;
  Getter<PriorityRow> value;
  const char* weight = "";
};

constexpr const char* kNoShare = "0.0000000";

struct Factor {
  char letter = 0;  // its capital is the factor times its weight
  std::int64_t PrioritySettings::*weight;
};

constexpr Factor kFactors[] = {{'a', &PrioritySettings::age},
                               {'f', &PrioritySettings::fair_share},
                               {'j', &PrioritySettings::job_size},
                               {'p', &PrioritySettings::partition},
                               {'q', &PrioritySettings::qos}};

Cell share(double factor) { return ranked(fmt::format("{:.7f}", factor), std::llround(factor * 1e7)); }
Cell points(double factor, std::int64_t weight) { return std::llrint(factor * static_cast<double>(weight)); }

constexpr auto kFields = std::to_array<PriorityField>({
    {{'a', "", "AGE"}, [](Row r) { return share(r.factors.age); }},
    {{'A', "", "AGE"}, [](Row r) { return points(r.factors.age, r.weights.age); }},
    {{'b', "", "ASSOC"}, kNoShare, "0"},
    {{'B', "", "ASSOC"}, "0", "0"},
    {{'c', "", "CLUSTER"}, [](Row r) { return r.job.cluster; }},
    {{'f', "", "FAIRSHARE"}, [](Row r) { return share(r.factors.fair_share); }},
    {{'F', "", "FAIRSHARE"}, [](Row r) { return points(r.factors.fair_share, r.weights.fair_share); }},
    {{'i', "", "JOBID"}, [](Row r) { return r.job.id; }, "Weights"},
    {{'j', "", "JOBSIZE"}, [](Row r) { return share(r.factors.job_size); }},
    {{'J', "", "JOBSIZE"}, [](Row r) { return points(r.factors.job_size, r.weights.job_size); }},
    {{'n', "", "QOSNAME"}, [](Row r) { return job_qos(r.job); }},
    {{'N', "", "NICE"}, [](Row r) { return r.job.request.nice; }},
    {{'o', "", "ACCOUNT"}, [](Row r) { return or_null(r.job.request.account); }},
    {{'p', "", "PARTITION"}, [](Row r) { return share(r.factors.partition); }},
    {{'P', "", "PARTITION"}, [](Row r) { return points(r.factors.partition, r.weights.partition); }},
    {{'q', "", "QOS"}, [](Row r) { return share(r.factors.qos); }},
    {{'Q', "", "QOS"}, [](Row r) { return points(r.factors.qos, r.weights.qos); }},
    {{'r', "", "PARTITION"}, [](Row r) { return r.partition; }},
    {{'S', "", "SITE"}, "0", "1"},
    {{'t', "", "TRES"}, "", "(null)"},
    {{'T', "", "TRES"}, "", "(null)"},
    {{'u', "", "USER"}, [](Row r) { return user_name(r.job.uid); }},
    {{'y', "", "PRIORITY"}, [](Row r) { return priority_fraction(r.job); }},
    {{'Y', "", "PRIORITY"}, [](Row r) { return r.job.priority; }},
});

}  // namespace

std::string priority_format(bool is_long, bool normalized, const PrioritySettings& weights) {
  if (!is_long) {
    std::string format = normalized ? "%.15i %9r %10y" : "%.15i %9r %.10Y %.10S";
    for (const auto& [letter, weight] : kFactors) {
      if (weights.*weight == 0) continue;
      format += normalized ? fmt::format(" %10{}", letter) : " %.10" + upper({&letter, 1});
    }
    return format;
  }
  return normalized ? "%.15i %9r %.8u %10y %10a %10b %10f %10j %10p %10q %20t"
                    : "%.15i %9r %.8u %.10Y %.10S %.10A %.10B %.10F %.10J %.10P %.10Q %.11N %.20T";
}

std::vector<FieldName> priority_field_names() { return names_of(kFields); }

bool competes(const JobRecord& job, Time now) {
  return job.state == JobState::Pending && job.priority > 0 && job.eligible && *job.eligible <= now;
}

Listing list_priorities(std::span<const JobRecord> jobs, const Strings& partitions, const View& view,
                        const Style& style, const PrioritySettings& weights) {
  std::vector<PriorityRow> rows;
  for (const JobRecord& job : jobs) {
    for (const std::string& partition : job.request.partitions) {
      if (!partitions.empty() && !contains(partitions, partition)) continue;
      auto factors = std::ranges::find(job.factors, partition, &PriorityFactors::partition_name);
      // Without a configuration, any name is that of the one partition.
      if (job.factors.size() == 1 && job.request.partitions.size() == 1) factors = job.factors.begin();
      rows.push_back({job, partition, factors != job.factors.end() ? *factors : PriorityFactors{}, weights});
    }
  }
  return list_rows(kFields, rows, view, style);
}

Listing list_weights(const View& view, const Style& style, const PrioritySettings& weights) {
  struct OnlyRow {};
  Strings texts;
  for (const PriorityField& field : kFields) {
    const auto* factor = std::ranges::find(kFactors, lower({&field.id.letter, 1}).front(), &Factor::letter);
    texts.push_back(factor != std::end(kFactors) ? std::to_string(weights.*factor->weight) : field.weight);
  }
  std::vector<Field<OnlyRow>> fields;
  for (const PriorityField& field : kFields) fields.push_back({field.id, texts[fields.size()].c_str()});
  return list_rows(fields, std::vector<OnlyRow>(1), view, style);
}

}  // namespace stoker::output
