#include "slurm/limit_keys.h"

#include <array>
#include <cmath>

#include "slurm/quantities.h"

namespace stoker {
namespace {

constexpr auto kLimits = std::to_array<LimitKey>({
    {"GrpJobs", &Limits::running_in_all},
    {"GrpSubmitJobs GrpSubmit", &Limits::submitted_in_all},
    {"GrpTRES", &Limits::in_all},
    {"GrpTRESMins", &Limits::budget},
    {"GrpTRESRunMins", &Limits::booked_minutes},
    {"GrpWall", &Limits::total_wall},
    {"MaxJobs MaxJobsPU MaxJobsPerUser", &Limits::running_per_user},
    {"MaxSubmitJobs MaxSubmit MaxSubmitPU MaxSubmitJobsPU MaxSubmitJobsPerUser", &Limits::submitted_per_user},
    {"MaxTRES MaxTRESPJ MaxTRESPerJob", &Limits::per_job},
    {"MaxTRESMins MaxTRESMinsPJ MaxTRESMinsPerJob", &Limits::minutes_per_job},
    {"MaxTRESPerNode MaxTRESPN", &Limits::per_node},
    {"MaxWall MaxWallDurationPerJob", &Limits::max_wall},
    {"MaxJobsPerAccount MaxJobsPA", &Limits::running_per_account, true},
    {"MaxSubmitJobsPerAccount MaxSubmitPA MaxSubmitJobsPA", &Limits::submitted_per_account, true},
    {"MaxTRESPerAccount MaxTRESPA", &Limits::per_account, true},
    {"MaxTRESPerUser MaxTRESPU", &Limits::per_user, true},
    {"MinTRES MinTRESPerJob", &Limits::min_per_job, true},
    {"GrpCPUs", &Limits::in_all, false, "cpu"},
    {"GrpCPUMins", &Limits::budget, false, "cpu"},
    {"GrpMem GrpMemory", &Limits::in_all, false, "mem"},
    {"GrpNodes", &Limits::in_all, false, "node"},
    {"MaxCPUs MaxCPUsPerJob", &Limits::per_job, false, "cpu"},
    {"MaxCPUMins MaxCPUMinsPerJob", &Limits::minutes_per_job, false, "cpu"},
    {"MaxNodes MaxNodesPerJob", &Limits::per_job, false, "node"},
    {"MaxCPUsPerUser", &Limits::per_user, true, "cpu"},
    {"MaxNodesPerUser", &Limits::per_user, true, "node"},
});

constexpr std::string_view kLifted = "-1";

Result<> set_amounts(TresCounts& counts, std::string_view value) {
  constexpr std::string_view kKinds[] = {"cpu", "mem", "node", "billing"};
  for (const std::string& item : words(lower(value), ", ")) {
    const auto [tres, text] = cut(item, '=');
    const auto [kind, name] = cut(tres, '/');
    const bool is_named = (kind == "gres" || kind == "license") && !name.value_or("").empty();
    if (!contains(kKinds, tres) && !is_named) {
      return fail("no TRES known by type {}", tres)
          .advise("A limit can be on cpu, mem, node, billing, gres/gpu, gres/gpu:TYPE or license/NAME.");
    }
    // Any name may be a site's own resource, but a limit on gres/gpus would silently limit nothing.
    if (const std::string_view plural = cut(tres, ':').before;
        plural == "gres/gpus" || plural == "gres/shards")
      return fail("no TRES known by type {}", tres).advise("Write {}.", plural.substr(0, plural.size() - 1));
    std::erase_if(counts, [name = tres](const TresCount& count) { return count.tres == name; });
    if (text == kLifted) continue;
    const auto amount = parse_tres_amount(text.value_or(""), tres == "mem");
    if (!amount) return fail("cannot read \"{}\"", item).advise("Write it as in cpu=64,mem=500G,gres/gpu=8.");
    counts.push_back({std::string{tres}, *amount});
  }
  std::ranges::sort(counts, {}, &TresCount::tres);
  return {};
}

}  // namespace

std::span<const LimitKey> limit_keys() { return kLimits; }

Result<> LimitKey::set(Limits& limits, std::string_view value) const {
  const auto invalid = [&] { return fail("Invalid value for {} ({})", cut(names, ' ').before, value); };
  if (const auto* counts = std::get_if<TresCounts Limits::*>(&member)) {
    if (!tres.empty()) return set_amounts(limits.**counts, fmt::format("{}={}", tres, value));
    if (value != kLifted && !value.empty()) return set_amounts(limits.**counts, value);
    (limits.**counts).clear();
  } else if (const auto* count = std::get_if<std::optional<int> Limits::*>(&member)) {
    const int number = parse_number(value).value_or(-2);
    if (number < -1) return invalid().advise("Give a whole number, or -1 for no limit.");
    limits.** count = number < 0 ? std::nullopt : std::optional{number};
  } else {
    const auto time = parse_time_limit(value);
    if (!time) return invalid().advise("Write it as for --time, or -1 for no limit.");
    limits.*std::get<std::optional<Minutes> Limits::*>(member) = time == kUnlimitedTime ? std::nullopt : time;
  }
  return {};
}

std::string LimitKey::text(const Limits& limits) const {
  if (const auto* counts = std::get_if<TresCounts Limits::*>(&member)) {
    if (tres.empty()) return format_tres_counts(limits.**counts);
    const auto amount = find_tres(limits.**counts, tres);
    return !amount ? "" : tres == "mem" ? format_memory(*amount) : std::to_string(*amount);
  }
  if (const auto* count = std::get_if<std::optional<int> Limits::*>(&member))
    return limits.**count ? std::to_string(*(limits.**count)) : "";
  const auto& time = limits.*std::get<std::optional<Minutes> Limits::*>(member);
  return time ? format_limit(*time) : "";
}

std::optional<std::int64_t> parse_tres_amount(std::string_view text, bool counts_mib) {
  constexpr double kMost = 4e18;
  const std::size_t unit = text.empty() ? text.npos : std::string_view{"kmgtp"}.find(text.back());
  int power = 0;
  if (unit != text.npos) {
    text.remove_suffix(1);
    power = static_cast<int>(unit) + (counts_mib ? -1 : 1);
  }
  const auto number = parse_number<double>(text);
  if (!number || !(*number >= 0)) return std::nullopt;
  return std::llround(std::min(std::ldexp(*number, 10 * power), kMost));
}

std::string format_tres_counts(const TresCounts& counts, bool memory_has_units) {
  Strings items;
  for (const auto& [tres, count] : counts) {
    const bool is_size = memory_has_units && tres == "mem" && count > 0;
    items.push_back(fmt::format("{}={}", tres, is_size ? format_memory(count) : std::to_string(count)));
  }
  return join(items, ",");
}

std::optional<std::int64_t> find_tres(const TresCounts& counts, std::string_view tres) {
  const auto found = std::ranges::find(counts, tres, &TresCount::tres);
  return found == counts.end() ? std::nullopt : std::optional{found->count};
}

}  // namespace stoker
