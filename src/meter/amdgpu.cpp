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

std::string pci_address_of(const std::string& folder) {
  const std::string address{labelled(read_attribute(folder + "/uevent"), "PCI_SLOT_NAME=")};
  return !address.empty() ? address : std::string{base_name(real_path(folder).value_or(""))};
}

std::string folder_of_minor(const std::string& sys, int minor) {
  return fmt::format("{}/class/drm/renderD{}/device", sys, minor);
}

bool is_amd(const std::string& folder) { return read_attribute(folder + "/vendor") == "0x1002"; }

// By render minor. The spare minors of an MI300 are platform devices, which have no vendor.
std::vector<AmdGpu> find_cards(const std::string& sys) {
  std::vector<AmdGpu> cards;
  for (const int minor : numbered_entries(sys + "/class/drm", "renderD")) {
    const std::string folder = folder_of_minor(sys, minor);
    if (!is_amd(folder)) continue;
    const std::string id = read_attribute(folder + "/unique_id");
    cards.push_back({folder, minor, model_of(folder), id.empty() ? "" : "GPU-" + id, pci_address_of(folder)});
  }
  return cards;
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

// Where a field of gpu_metrics is. All ones means that the GPU lacks it.
struct MetricsField {
  std::size_t offset = 0;
  std::size_t size = 0;

  std::optional<std::uint64_t> in(std::string_view bytes) const {
    if (size == 0 || offset + size > bytes.size()) return std::nullopt;
    const std::string_view field = bytes.substr(offset, size);
    if (field.find_first_not_of('\xFF') == std::string_view::npos) return std::nullopt;
    std::uint64_t value = 0;
    for (std::size_t i = size; i-- > 0;) value = value << 8 | static_cast<unsigned char>(field[i]);
    return value;
  }
};

struct MetricsLayout {
  MetricsField activity, hotspot, power, energy;
};

constexpr MetricsField kMetricsSize{0, 2};
constexpr MetricsField kMetricsFormat{2, 1};
constexpr MetricsField kMetricsRevision{3, 1};

// From revision 1.9: a count, then for each field a tag and its values, with no padding.
MetricsLayout described_layout(std::string_view bytes) {
  MetricsLayout layout;
  std::size_t offset = 8;
  for (auto left = MetricsField{4, 4}.in(bytes).value_or(0); left > 0; --left) {
    const auto tag = MetricsField{offset, 8}.in(bytes);
    if (!tag) break;
    const std::size_t values = *tag & 0x3FF, id = *tag >> 10 & 0x3FF, type = *tag >> 20 & 0xF;
    if (type > 7) break;
    const MetricsField field{offset + 8, values > 0 ? std::size_t{1} << type / 2 : 0};
    if (id == 0) layout.hotspot = field;
    if (id == 3) layout.power = field;
    if (id == 4) layout.activity = field;
    if (id == 7) layout.energy = field;
    offset = field.offset + values * field.size;
  }
  return layout;
}

MetricsLayout layout_of_metrics(std::string_view bytes) {
  const auto revision = kMetricsRevision.in(bytes).value_or(0);
  if (kMetricsFormat.in(bytes) != 1 || revision == 0) return {};
  if (revision >= 9) return described_layout(bytes);
  if (bytes.size() < kMetricsSize.in(bytes)) return {};
  if (revision <= 3) return {{16, 2}, {6, 2}, {22, 2}, {24, 8}};
  return {{12, 2}, {4, 2}, {10, 2}, {revision == 5 ? 88U : revision == 6 ? 16U : 24U, 8}};
}

}  // namespace

AmdReading parse_gpu_metrics(std::string_view bytes) {
  const MetricsLayout layout = layout_of_metrics(bytes);
  AmdReading reading{layout.activity.in(bytes), layout.hotspot.in(bytes), layout.power.in(bytes)};
  if (const auto energy = layout.energy.in(bytes)) reading.joules = static_cast<double>(*energy) / 65536;
  return reading;
}

bool has_amd_gpus(const std::string& sys) {
  return std::ranges::any_of(numbered_entries(sys + "/class/drm", "renderD"),
                             [&](int minor) { return is_amd(folder_of_minor(sys, minor)); });
}

std::vector<AmdGpu> find_amd_gpus(const std::string& sys) {
  std::vector<AmdGpu> cards = find_cards(sys);
  const std::string topology = sys + "/class/kfd/kfd/topology/nodes";
  const std::vector<int> kfd_nodes = numbered_entries(topology, "");
  if (kfd_nodes.empty()) {
    std::ranges::stable_sort(cards, {}, &AmdGpu::pci_address);
    return cards;
  }
  std::vector<AmdGpu> gpus;
  for (const int node : kfd_nodes) {
    const std::string properties = read_attribute(fmt::format("{}/{}/properties", topology, node));
    if (auto gpu = gpu_of_kfd_node(properties, cards)) gpus.push_back(*std::move(gpu));
  }
  return gpus;
}

std::vector<AmdGpu> find_mi250_dies(const std::string& sys) {
  std::vector<AmdGpu> dies = find_cards(sys);
  std::erase_if(dies, [](const AmdGpu& card) { return !card.model.starts_with("AMD Instinct MI250"); });
  std::ranges::stable_sort(dies, {}, &AmdGpu::pci_address);
  return dies;
}

int count_partitions(const AmdGpu& gpu, std::span<const AmdGpu> all) {
  const auto seen = static_cast<int>(std::ranges::count(all, gpu.folder, &AmdGpu::folder));
  const std::string mode = read_attribute(gpu.folder + "/current_compute_partition");
  const int chiplets = gpu.model.ends_with("MI300A") ? 6 : gpu.model.starts_with("AMD Instinct") ? 8 : seen;
  return std::max(seen, mode == "CPX"   ? chiplets
                        : mode == "QPX" ? 4
                        : mode == "TPX" ? 3
                        : mode == "DPX" ? 2
                                        : 1);
}

bool is_integrated(const AmdGpu& gpu) {
  return !gpu.model.starts_with("AMD Instinct") &&
         kMetricsFormat.in(read_sensor_file(gpu.folder + "/gpu_metrics").value_or("")) > 1U;
}

}  // namespace stoker
