#include "slurm/priority_config.h"

#include <array>

#include "slurm/config_values.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

constexpr std::array<std::string_view, 6> kResetNames{"NONE",    "DAILY",     "WEEKLY",
                                                      "MONTHLY", "QUARTERLY", "YEARLY"};

constexpr std::pair<std::string_view, std::int64_t PrioritySettings::*> kWeights[] = {
    {"PriorityWeightAge", &PrioritySettings::age},
    {"PriorityWeightFairshare", &PrioritySettings::fair_share},
    {"PriorityWeightJobSize", &PrioritySettings::job_size},
    {"PriorityWeightPartition", &PrioritySettings::partition},
    {"PriorityWeightQOS", &PrioritySettings::qos}};

// Unlike in a time limit, 0 is no time at all.
Result<Minutes> read_span(const ConfigSetting& setting) {
  if (!setting.value.empty() && setting.value.find_first_not_of("0:-") == std::string::npos) return 0min;
  return read_time(setting);
}

Result<> apply_to_priority(const ConfigSetting& setting, PrioritySettings& priority) {
  for (const auto& [key, weight] : kWeights) {
    if (!setting.is(key)) continue;
    const auto number = parse_number<std::uint32_t>(setting.value);
    if (!number) return setting.refuse("not a weight").advise("Give a whole number from 0 to 4294967295.");
    priority.*weight = *number;
  }
  // A site may have a plug-in of its own, and its file must still load.
  if (setting.is("PriorityType")) priority.is_basic = !lower(setting.value).ends_with("multifactor");
  if (setting.is("PriorityFavorSmall")) priority.favors_small = TRY(read_yes_or_no(setting));
  if (setting.is("PriorityDecayHalfLife")) priority.half_life = TRY(read_span(setting));
  if (setting.is("PriorityMaxAge")) priority.max_age = TRY(read_span(setting));
  if (setting.is("PriorityCalcPeriod")) priority.period = std::max(1min, TRY(read_span(setting)));
  if (setting.is("PriorityUsageResetPeriod")) {
    const std::string_view name =
        TRY(read_choice(setting, {"NONE", "NOW", "DAILY", "WEEKLY", "MONTHLY", "QUARTERLY", "YEARLY"}));
    priority.reset =
        name == "NOW" ? ResetPeriod::Never
                      : static_cast<ResetPeriod>(std::ranges::find(kResetNames, name) - kResetNames.begin());
  }
  return {};
}

}  // namespace

Result<PrioritySettings> read_priority(std::span<const ConfigSetting> given) {
  PrioritySettings priority;
  for (const ConfigSetting& setting : given) TRY(apply_to_priority(setting, priority));
  return priority;
}

std::string_view reset_name(ResetPeriod period) { return kResetNames.at(static_cast<std::size_t>(period)); }

}  // namespace stoker
