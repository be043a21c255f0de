#include "slurm/site_config.h"

#include "slurm/amounts.h"
#include "slurm/limit_keys.h"

namespace stoker {
namespace {

constexpr std::pair<std::string_view, TresCounts Limits::*> kTresLimits[] = {
    {"MinTRES", &Limits::min_per_job},     {"MaxTRES", &Limits::per_job},
    {"MaxTRESPerNode", &Limits::per_node}, {"MaxTRESMins", &Limits::minutes_per_job},
    {"MaxTRESPU", &Limits::per_user},      {"MaxTRESPA", &Limits::per_account},
    {"GrpTRES", &Limits::in_all}};

constexpr std::pair<std::string_view, std::optional<int> Limits::*> kJobLimits[] = {
    {"MaxJobs", &Limits::running_per_user},          {"MaxJobsPU", &Limits::running_per_user},
    {"MaxJobsPA", &Limits::running_per_account},     {"GrpJobs", &Limits::running_in_all},
    {"MaxSubmit", &Limits::submitted_per_user},      {"MaxSubmitPU", &Limits::submitted_per_user},
    {"MaxSubmitPA", &Limits::submitted_per_account}, {"GrpSubmit", &Limits::submitted_in_all}};

Result<> check_keys(const ConfigLine& line, std::string_view keys) {
  const Strings known = words(keys);
  for (const ConfigSetting& setting : line) TRY(check_own_key(setting, known, "This line may have"));
  return {};
}

Result<TresCounts> read_tres(const ConfigSetting& setting) {
  TresCounts counts;
  for (const std::string& item : words(lower(setting.value), ", ")) {
    const auto [tres, text] = cut(item, '=');
    const auto amount = parse_tres_amount(text.value_or(""), tres == "mem");
    if (!amount || !(contains(kPlainTres, tres) || contains(tres, '/'))) {
      return setting.refuse(fmt::format("cannot read \"{:.40}\"", printable(item)))
          .advise("Write it as in cpu=64,mem=500G,node=2,gres/gpu=8.");
    }
    counts.push_back({std::string{tres}, *amount});
  }
  return counts;
}

Result<Limits> read_limits(const ConfigLine& line) {
  Limits limits;
  if (const ConfigSetting* wall = find_setting(line, "MaxWall")) limits.max_wall = TRY(read_time(*wall));
  for (const auto& [key, member] : kTresLimits) {
    if (const ConfigSetting* setting = find_setting(line, key)) limits.*member = TRY(read_tres(*setting));
  }
  for (const auto& [key, member] : kJobLimits) {
    if (const ConfigSetting* setting = find_setting(line, key)) limits.*member = TRY(read_limit(*setting, 0));
  }
  return limits;
}

Result<> add_qos(const ConfigLine& line, std::vector<Qos>& all) {
  TRY(check_keys(line, fmt::format("QOS Priority Flags {}", kLimitKeys)));
  Qos qos{.name = lower(line.front().value), .flags = words(value_in(line, "Flags"), ", ")};
  if (contains(all, qos.name, &Qos::name))
    return line.front().refuse("declared twice").advise("Put all of its limits on one line.");
  if (const ConfigSetting* setting = find_setting(line, "Priority")) {
    const auto priority = parse_count(setting->value);
    if (!priority) return setting->refuse("not a whole number").advise("Give 0 or more.");
    qos.priority = *priority;
  }
  qos.limits = TRY(read_limits(line));
  all.push_back(std::move(qos));
  return {};
}

Result<> add_association(const ConfigLine& line, std::vector<Association>& all) {
  TRY(check_keys(line, fmt::format("Account Partition QOS DefaultQOS {}", kLimitKeys)));
  Limits limits = TRY(read_limits(line));
  all.push_back({lower(line.front().value), value_in(line, "Partition"),
                 words(lower(value_in(line, "QOS")), ", "), lower(value_in(line, "DefaultQOS")),
                 std::move(limits)});
  return {};
}

Result<> apply_to_site(const ConfigSetting& setting, Cluster& cluster) {
  if (setting.is("DefaultAccount")) cluster.accounting.default_account = lower(setting.value);
  if (setting.is("SlurmVersion")) {
    cluster.release = parse_release(setting.value);
    if (!cluster.release) return setting.refuse("not a version").advise("Write it as in 24.05.3.");
  }
  if (!setting.is("ClosedPartitions")) return {};
  for (const std::string& name : words(setting.value, ", ")) {
    const auto partition = std::ranges::find(cluster.partitions, name, &Partition::name);
    if (partition == cluster.partitions.end()) {
      return setting.refuse(fmt::format("there is no partition \"{}\"", printable(name)))
          .advise("Remove it here, or declare it in slurm.conf.");
    }
    partition->is_closed = true;
  }
  return {};
}

}  // namespace

std::optional<SlurmRelease> parse_release(std::string_view version) {
  const auto parts = split(version, '.');
  const auto year = parse_number(parts.empty() ? "" : parts[0]);
  const auto month = parse_number(parts.size() < 2 ? "" : parts[1]);
  if (!year || !month) return std::nullopt;
  return SlurmRelease{*year, *month};
}

Result<> read_site(std::span<const ConfigLine> lines, Cluster& cluster) {
  for (const ConfigLine& line : lines) {
    if (line.front().is("QOS")) {
      TRY(add_qos(line, cluster.accounting.qos));
    } else if (line.front().is("Account")) {
      TRY(add_association(line, cluster.accounting.associations));
    } else {
      TRY(check_keys(line, "SlurmVersion DefaultAccount ClosedPartitions"));
      for (const ConfigSetting& setting : line) TRY(apply_to_site(setting, cluster));
    }
  }
  return {};
}

}  // namespace stoker
