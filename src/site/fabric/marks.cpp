#include "site/fabric/marks.h"

namespace stoker::fabric {
namespace {

// The pass marks of Azure/azurehpc-health-checks, each for a board of eight.
constexpr std::pair<std::string_view, double> kBoards[] = {
    {"A100", 228}, {"H100", 460}, {"H200", 431}, {"MI300X", 314}};
constexpr std::size_t kGpusOfBoard = 8;

}  // namespace

Result<Mark> known_mark(const Run& run) {
  if (run.is_tcp) return fail("There is no mark for TCP");
  if (run.ranks.empty()) return fail("The output does not list its GPUs, so no mark applies");
  if (run.nodes().size() > 1)
    return fail("There is no mark for several nodes, since it depends on the network");
  const std::string model = run.model();
  if (model.empty()) return fail("The GPUs are of different or unknown models, so no mark applies");
  const Strings parts = words(upper(model), " -_");
  // Cards of these forms have the same chips, without the board's links.
  const bool is_on_board = !contains(parts, "PCIE") && !contains(parts, "NVL") && !contains(parts, "MIG");
  for (const auto& [chip, bandwidth] : kBoards) {
    if (!is_on_board || !contains(parts, chip)) continue;
    if (run.ranks.size() != kGpusOfBoard)
      return fail("The mark for {} is for {} GPUs, not {}", chip, kGpusOfBoard, run.ranks.size());
    return Mark{bandwidth, fmt::format("the mark for {} x {} in one node", kGpusOfBoard, chip)};
  }
  return fail("No mark is known for {}", model);
}

}  // namespace stoker::fabric
