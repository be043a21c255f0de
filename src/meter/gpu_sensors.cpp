#include "meter/gpu_sensors.h"

namespace stoker {
namespace {

// The UUID decides. The index only tells apart partitions, which share one, and GPUs that have none.
std::optional<std::size_t> find_given(const Gpu& gpu, std::span<const NameableGpu> candidates) {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const bool has_uuid = contains(candidates[i].ids, gpu.uuid);
    if (has_uuid && candidates[i].index == gpu.visible_index) return i;
    if (has_uuid && !gpu.uuid.empty() && !found) found = i;
  }
  return found;
}

}  // namespace

bool is_made_by(const Gpu& gpu, Vendor vendor) {
  // gres.conf can change the variables. NVIDIA's UUIDs have five groups, and AMD's one.
  const bool is_amd = gpu.uuid.empty()
                          ? gpu.variables == kRocrVariable || gpu.model.starts_with("AMD")
                          : std::ranges::count(gpu.uuid, '-') == 1 && gpu.variables != kCudaVariable;
  return !gpu.is_virtual && is_amd == (vendor == Vendor::Amd);
}

bool may_have(const SensorPlan& plan, Vendor vendor) {
  if (const auto* environment = std::get_if<Environment>(&plan.gpus))
    return vendor == Vendor::Amd ? may_see_amd(*environment) : may_see_nvidia(*environment);
  return std::ranges::any_of(std::get<std::vector<Gpu>>(plan.gpus),
                             [&](const Gpu& gpu) { return is_made_by(gpu, vendor); });
}

std::vector<HeldSensor> choose(const SensorPlan& plan, Vendor vendor, std::span<const NameableGpu> candidates,
                               Observations& out) {
  std::vector<HeldSensor> held;
  if (const auto* environment = std::get_if<Environment>(&plan.gpus)) {
    const bool is_amd = vendor == Vendor::Amd;
    const VisibleGpus visible = (is_amd ? visible_to_rocm : visible_to_cuda)(*environment, candidates);
    for (const std::size_t candidate : visible.chosen)
      held.push_back({static_cast<int>(held.size()) + (is_amd ? kMaxGpusPerNode : 0), candidate});
    remark_on(out, visible.notes);
    return held;
  }
  const auto& given = std::get<std::vector<Gpu>>(plan.gpus);
  for (int key = 0; key < std::ssize(given); ++key) {
    if (!is_made_by(given[key], vendor)) continue;
    if (const auto candidate = find_given(given[key], candidates)) {
      held.push_back({key, *candidate});
    } else {
      remark_on(out,
                {fmt::format("GPU {} ({}) is no longer listed by its driver, so it has no readings. {}", key,
                             given[key].model, vendor == Vendor::Amd ? kAmdRemedy : kNvidiaRemedy)});
    }
  }
  return held;
}

std::string sensor_name(std::string_view model, std::string_view pci_address) {
  return fmt::format("The {}{}{}", model.empty() ? "GPU" : model, pci_address.empty() ? "" : " at ",
                     pci_address);
}

void remark_on(Observations& out, const Strings& notes) {
  for (const std::string& note : notes) out.emplace_back(SensorRemark{note});
}

}  // namespace stoker
