#include "site/setup/doctor_report.h"

#include <array>

#include "base/json.h"

namespace stoker {
namespace {

std::string_view word_for(Health health) {
  static constexpr auto kWords = std::to_array<std::string_view>({"ok", "skipped", "warning", "fault"});
  return kWords.at(static_cast<std::size_t>(health));
}

}  // namespace

std::string health_as_text(std::string_view node, std::span<const HealthFinding> findings) {
  std::string text;
  for (const HealthFinding& finding : findings) {
    text +=
        fmt::format("{:<8} {:<11} {}\n", word_for(finding.health), finding.check, printable(finding.message));
    if (!finding.remedy.empty()) text += fmt::format("{:20} {}\n", "", printable(finding.remedy));
  }
  const auto count = [&](Health health) {
    return counted(std::ranges::count(findings, health, &HealthFinding::health), word_for(health));
  };
  return text + fmt::format("{}: {}, {}.\n", printable(node), count(Health::Fault), count(Health::Warning));
}

std::string health_as_json(const std::string& node, std::span<const HealthFinding> findings,
                           const std::string& action) {
  Json list = Json::array();
  for (const HealthFinding& finding : findings) {
    list.push_back({{"check", finding.check},
                    {"level", word_for(finding.health)},
                    {"message", finding.message},
                    {"fix", or_null(finding.remedy)}});
  }
  return json_text({{"node", node},
                    {"healthy", !contains(findings, Health::Fault, &HealthFinding::health)},
                    {"action", or_null(action)},
                    {"findings", std::move(list)}});
}

}  // namespace stoker
