#include "explain/activity.h"

#include "report/facts.h"

namespace stoker::explain {
namespace {

constexpr double kIdleGpuPercent = 2;
constexpr double kIdleCpus = 0.05;
constexpr double kIdleBytesPerSecond = 100'000;
constexpr std::size_t kMostPartsNamed = 4;

struct Part {
  std::string name;
  std::string node;
  Millis idle_for{0};
  bool has_worked = false;
};

Part part_from(std::string name, std::string node, const Trace& trace, double idle_below) {
  const auto& points = trace.points();
  const auto busy = std::find_if(points.rbegin(), points.rend(),
                                 [&](const Trace::Point& point) { return point.mean > idle_below; });
  const bool has_worked = busy != points.rend();
  const double seconds = points.back().seconds - (has_worked ? busy->seconds : 0);
  return {std::move(name), std::move(node), Seconds{static_cast<std::int64_t>(seconds)}, has_worked};
}

std::vector<Part> gpus_of(const JobReport& report) {
  std::vector<Part> parts;
  for (const GpuReport& gpu : report.gpus) {
    if (!gpu.utilization.empty())
      parts.push_back(part_from(name_of(gpu, report), gpu.node, gpu.utilization, kIdleGpuPercent));
  }
  return parts;
}

// A node that copies data hardly uses its CPUs.
std::vector<Part> hosts_of(const JobReport& report) {
  std::vector<Part> parts;
  for (const NodeReport& node : report.nodes) {
    if (node.busy_cpus.empty()) continue;
    Part& part = parts.emplace_back(part_from(node.name, node.name, node.busy_cpus, kIdleCpus));
    for (const Trace* traffic : {&node.reading, &node.writing}) {
      if (!traffic->empty())
        part.idle_for = std::min(part.idle_for, part_from("", "", *traffic, kIdleBytesPerSecond).idle_for);
    }
  }
  return parts;
}

std::optional<Idleness> idleness_among(std::vector<Part> parts, std::string_view all) {
  const std::size_t count = parts.size();
  std::erase_if(parts, [](const Part& part) { return part.idle_for < kLongPause; });
  const bool is_total = parts.size() == count;
  if (!is_total) std::erase_if(parts, [](const Part& part) { return !part.has_worked; });
  if (parts.empty()) return std::nullopt;
  const Millis length = std::ranges::min(parts, {}, &Part::idle_for).idle_for;
  if (is_total) return Idleness{std::string{all}, length, true};

  Strings names;
  for (const Part& part : std::span{parts}.first(std::min(parts.size(), kMostPartsNamed)))
    names.push_back(part.name);
  if (parts.size() > names.size()) names.push_back(fmt::format("and {} more", parts.size() - names.size()));
  const bool is_one_node =
      std::ranges::all_of(parts, [&](const Part& part) { return part.node == parts[0].node; });
  return Idleness{join(names, ", "), length, false, is_one_node ? parts[0].node : ""};
}

}  // namespace

std::optional<Idleness> find_idleness(const JobReport& report) {
  const std::vector<Part> gpus = gpus_of(report);
  return contains(gpus, true, &Part::has_worked) ? idleness_among(gpus, "Its GPUs")
                                                 : idleness_among(hosts_of(report), "Its CPUs");
}

}  // namespace stoker::explain
