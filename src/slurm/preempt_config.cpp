#include "slurm/preempt_config.h"

#include "slurm/config_values.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

constexpr std::string_view kLackedModes = "SUSPEND GANG WITHIN PRIORITY ON";

Strings modes_in(const ConfigSetting& setting) { return words(upper(setting.value), ", "); }

Result<PreemptionRules::By> read_preempt_type(ConfigSetting setting) {
  if (setting.value.empty()) return PreemptionRules::By::Nothing;
  if (!contains(setting.value, '/')) setting.value.insert(0, "preempt/");
  const auto type = TRY(read_choice(setting, {"preempt/none", "preempt/partition_prio", "preempt/qos"}));
  if (type == "preempt/none") return PreemptionRules::By::Nothing;
  return type == "preempt/qos" ? PreemptionRules::By::Qos : PreemptionRules::By::Partition;
}

Result<Seconds> read_exempt_time(const ConfigSetting& setting) {
  if (is_unlimited(setting.value)) return Seconds{0};  // which turns it off
  const auto time = parse_duration(setting.value);
  if (!time)
    return setting.refuse("not a time").advise("Give MINUTES, MINUTES:SECONDS or HOURS:MINUTES:SECONDS.");
  return *time;
}

}  // namespace

Result<PreemptMode> read_preempt_mode(const ConfigSetting& setting) {
  Strings modes = modes_in(setting);
  std::erase_if(modes, [](const std::string& mode) { return contains(words(kLackedModes), mode); });
  if (modes.empty()) return PreemptMode::Off;
  const auto mode =
      TRY(read_choice({setting.key, join(modes, ","), setting.place}, {"OFF", "CANCEL", "REQUEUE"}));
  if (mode == "OFF") return PreemptMode::Off;
  return mode == "CANCEL" ? PreemptMode::Cancel : PreemptMode::Requeue;
}

Result<PreemptionRules> read_preemption(std::span<const ConfigSetting> given) {
  PreemptionRules rules;
  for (const ConfigSetting& setting : given) {
    if (setting.is("PreemptType")) rules.by = TRY(read_preempt_type(setting));
    if (setting.is("PreemptMode")) rules.mode = TRY(read_preempt_mode(setting));
    if (setting.is("PreemptExemptTime")) rules.exempt_time = TRY(read_exempt_time(setting));
    const auto lists = [&](std::string_view key, std::string_view item) {
      return setting.is(key) && contains(words(lower(setting.value), ", "), item);
    };
    if (lists("PreemptParameters", "send_user_signal") ||
        lists("SlurmctldParameters", "preempt_send_user_signal"))
      rules.sends_user_signal = true;
  }
  return rules;
}

Result<> check_preemption(std::span<const ConfigLine> lines, const PreemptionRules& rules) {
  for (const ConfigLine& line : lines) {
    const ConfigSetting* setting = find_setting(line, "PreemptMode");
    if (setting == nullptr) continue;
    for (const std::string& mode : modes_in(*setting)) {
      if (contains(words(kLackedModes), mode))
        return setting->refuse(fmt::format("stoker has no {}", mode)).advise("Use REQUEUE, CANCEL or OFF.");
    }
    if (rules.by == PreemptionRules::By::Nothing && TRY(read_preempt_mode(*setting)) != PreemptMode::Off) {
      return setting->refuse("nothing says who preempts whom")
          .advise("Add PreemptType=preempt/partition_prio or PreemptType=preempt/qos.");
    }
  }
  return {};
}

std::string_view preempt_mode_name(PreemptMode mode) {
  return mode == PreemptMode::Off ? "OFF" : mode == PreemptMode::Cancel ? "CANCEL" : "REQUEUE";
}

}  // namespace stoker
