#include "site/setup/drain.h"

#include "site/setup/host_probe.h"

namespace stoker {
namespace {

constexpr std::string_view kDoctorsMark = "stoker doctor: ";
constexpr Seconds kScontrolPatience{6};

// Of the first line that begins with it.
std::string_view shown_value(std::string_view shown, std::string_view key) {
  for (const std::string_view line : split(shown, '\n')) {
    if (trim(line).starts_with(key)) return trim(line).substr(key.size());
  }
  return {};
}

std::string reason_to_drain(std::span<const HealthFinding> findings) {
  Strings faults;
  for (const HealthFinding& finding : findings) {
    if (finding.health == Health::Fault && finding.may_drain) faults.push_back(printable(finding.message));
  }
  if (faults.empty()) return "";
  // scontrol takes quotes off.
  return replace_all(fmt::format("{}{:.200}", kDoctorsMark, join(faults, "; ")), "\"", "'");
}

}  // namespace

Strings drain_update(std::string_view shown_node, std::span<const HealthFinding> findings) {
  const std::string_view state = cut(shown_value(shown_node, "State="), ' ').before;
  std::string_view given = shown_value(shown_node, "Reason=");
  if (given.ends_with(']')) given = given.substr(0, given.rfind(" ["));  // who, and when
  if (!given.empty() && !given.starts_with(kDoctorsMark)) return {};
  // Slurm drains a node for a reboot, and keeps the reason that it had.
  if (state.find("REBOOT") != std::string_view::npos) return {};
  const bool is_drained = state.find("DRAIN") != std::string_view::npos;
  if (is_drained && given.empty()) return {};
  const std::string reason = reason_to_drain(findings);
  // RESUME would also bring back a node that is down.
  if (reason.empty()) return is_drained ? Strings{"State=UNDRAIN"} : Strings{};
  if (is_drained && given == reason) return {};
  return {"State=DRAIN", "Reason=" + reason};
}

Result<std::string> drain_or_resume(const std::string& slurm_conf, const std::string& node,
                                    std::span<const HealthFinding> findings) {
  Invocation scontrol{.argv = {"scontrol", "show", "node", node}, .patience = kScontrolPatience};
  scontrol.environment.set("SLURM_CONF", slurm_conf);
  const Strings update = drain_update(TRY(run_slurm_tool(scontrol)).output, findings);
  if (update.empty()) return "";
  scontrol.argv = {"scontrol", "update", "NodeName=" + node};
  scontrol.argv.insert(scontrol.argv.end(), update.begin(), update.end());
  TRY(run_slurm_tool(scontrol));
  return update.front() == "State=DRAIN" ? "drained" : "resumed";
}

}  // namespace stoker
