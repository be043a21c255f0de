#include "meter/amdgpu.h"

#include <array>

#include "base/files.h"
#include "meter/sysfs.h"

namespace stoker {
namespace {

// A card that can be partitioned takes this many render minors, its own first.
constexpr int kMinorsPerCard = 8;

// By device id first: virtual functions, APUs and consumer cards have no product_name.
std::string model_of(const std::string& folder) {
  static constexpr auto kModels = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"0x738c", "MI100"},
      {"0x7408", "MI250X"},
      {"0x740c", "MI250X/MI250"},
      {"0x740f", "MI210"},
      {"0x74a0", "MI300A"},
      {"0x74a1", "MI300X"},
      {"0x74b5", "MI300X VF"},
      {"0x74a5", "MI325X"},
  });
  const std::string id = read_attribute(folder + "/device");
  for (const auto& [known, model] : kModels) {
    if (id == known) return fmt::format("AMD Instinct {}", model);
  }
  return read_attribute(folder + "/product_name");
}

// By render minor. The spare minors of an MI300 are platform devices, which have no vendor.
std::vector<AmdGpu> find_cards(const std::string& sys) {
  std::vector<AmdGpu> cards;
  for (const int minor : numbered_entries(sys + "/class/drm", "renderD")) {
    const std::string folder = fmt::format("{}/class/drm/renderD{}/device", sys, minor);
    if (read_attribute(folder + "/vendor") != "0x1002") continue;
    const std::string id = read_attribute(folder + "/unique_id");
    cards.push_back({folder, minor, model_of(folder), id.empty() ? "" : "GPU-" + id});
  }
  return cards;
}

std::string pci_address(const AmdGpu& card) {
  const std::string address{labelled(read_attribute(card.folder + "/uevent"), "PCI_SLOT_NAME=")};
  return !address.empty() ? address : std::string{base_name(real_path(card.folder).value_or(""))};
}

std::uint64_t property(std::string_view properties, const std::string& key) {
  return parse_number<std::uint64_t>(labelled(properties, key + " ")).value_or(0);
}

// Absent for a CPU, and for a GPU that a device cgroup hides, which ROCm does not count either.
std::optional<AmdGpu> gpu_of_kfd_node(std::string_view properties, std::span<const AmdGpu> cards) {
  if (property(properties, "simd_count") == 0) return std::nullopt;
  const int minor = static_cast<int>(property(properties, "drm_render_minor"));
  const auto next_card = std::ranges::upper_bound(cards, minor, {}, &AmdGpu::render_minor);
  if (next_card == cards.begin() || minor - (next_card - 1)->render_minor >= kMinorsPerCard)
    return std::nullopt;
  AmdGpu gpu = *(next_card - 1);
  gpu.render_minor = minor;
  if (const auto id = property(properties, "unique_id"); gpu.uuid.empty() && id != 0) {
    gpu.uuid = fmt::format("GPU-{:016x}", id);
  }
  if (const auto target = property(properties, "gfx_target_version"); gpu.model.empty() && target != 0) {
    gpu.model = fmt::format("AMD gfx{}{:x}{:x}", target / 10000, target / 100 % 100, target % 100);
  }
  return gpu;
}

}  // namespace

std::vector<AmdGpu> find_amd_gpus(const std::string& sys) {
  std::vector<AmdGpu> cards = find_cards(sys);
  const std::string topology = sys + "/class/kfd/kfd/topology/nodes";
  const std::vector<int> kfd_nodes = numbered_entries(topology, "");
  if (kfd_nodes.empty()) {
    std::ranges::stable_sort(cards, {}, pci_address);
    return cards;
  }
  std::vector<AmdGpu> gpus;
  for (const int node : kfd_nodes) {
    const std::string properties = read_attribute(fmt::format("{}/{}/properties", topology, node));
    if (auto gpu = gpu_of_kfd_node(properties, cards)) gpus.push_back(*std::move(gpu));
  }
  return gpus;
}

}  // namespace stoker
