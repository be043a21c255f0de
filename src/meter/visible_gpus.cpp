#include "meter/visible_gpus.h"

namespace stoker {
namespace {

constexpr std::string_view kCuda = "CUDA_VISIBLE_DEVICES";
constexpr std::string_view kRocr = "ROCR_VISIBLE_DEVICES";
constexpr std::string_view kHip = "HIP_VISIBLE_DEVICES";

bool has_any(const Environment& environment, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return environment.get(name).has_value(); });
}

// `lists` are the vendor's variables.
bool may_see(const Environment& environment, std::initializer_list<std::string_view> lists) {
  if (has_any(environment, {"STOKER_REHEARSAL", kVirtualNodeVariable})) return false;
  if (std::ranges::any_of(lists, [&](std::string_view list) { return environment.get(list) == ""; }))
    return false;
  if (!environment.get("SLURM_JOB_ID") || has_any(environment, lists)) return true;
  // A job that Slurm gave no GPU may be able to reach other people's, which are not its to answer for.
  return !has_any(environment, {kCuda, kRocr}) &&
         has_any(environment, {"SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE"});
}

// An index, or an id or a beginning that only one has.
std::optional<std::size_t> find_named(std::string_view entry, std::span<const NameableGpu> gpus) {
  const auto index = parse_number(entry);
  const std::string id = lower(entry);
  std::vector<std::size_t> matches;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const auto begins = [&](const std::string& own) { return id.size() > 4 && lower(own).starts_with(id); };
    if (index ? gpus[i].index == index : std::ranges::any_of(gpus[i].ids, begins)) matches.push_back(i);
  }
  // The partitions of an AMD card share its UUID, which then means the first.
  const auto is_other = [&](std::size_t i) { return gpus[i].ids != gpus[matches.front()].ids; };
  if (matches.empty() || std::ranges::any_of(matches, is_other)) return std::nullopt;
  return matches.front();
}

VisibleGpus apply_list(std::string_view name, std::string_view list, std::span<const NameableGpu> gpus) {
  VisibleGpus visible;
  for (const std::string_view written : split(list, ',')) {
    const std::string_view entry = trim(written);
    const auto found = find_named(entry, gpus);
    if (!found) {
      // These are the usual ways to ask for none.
      if (!gpus.empty() && !entry.empty() && entry != "-1" && entry != "NoDevFiles") {
        visible.notes.push_back(
            fmt::format("\"{}\" in {} names no GPU that the job can see, so it and any after it are not "
                        "metered. Check the variable.",
                        printable(entry.substr(0, 80)), name));
      }
      break;
    }
    if (!contains(visible.chosen, *found)) visible.chosen.push_back(*found);
  }
  return visible;
}

VisibleGpus by_default(std::span<const NameableGpu> gpus) {
  VisibleGpus visible;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (gpus[i].is_default) visible.chosen.push_back(i);
  }
  return visible;
}

}  // namespace

bool may_see_nvidia(const Environment& environment) { return may_see(environment, {kCuda}); }

bool may_see_amd(const Environment& environment) {
  return may_see(environment, {kRocr, environment.get(kHip) ? kHip : kCuda});
}

VisibleGpus visible_to_cuda(const Environment& environment, std::span<const NameableGpu> gpus) {
  const auto list = environment.get(kCuda);
  if (!list) return by_default(gpus);
  VisibleGpus visible = apply_list(kCuda, *list, gpus);

  const auto differs = [&](const NameableGpu& gpu) { return gpu.index && gpu.model != gpus.front().model; };
  const auto is_left_out = [&](std::size_t i) { return !contains(visible.chosen, i); };
  const bool is_by_index = parse_number(trim(cut(*list, ',').before)).has_value();
  if (is_by_index && !visible.chosen.empty() && environment.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID" &&
      std::ranges::any_of(gpus, differs) && std::ranges::any_of(by_default(gpus).chosen, is_left_out)) {
    visible.notes.emplace_back(
        "This machine's GPUs differ, and CUDA numbers the fastest first, so the GPUs that were metered may "
        "not be those that were used. Set CUDA_DEVICE_ORDER=PCI_BUS_ID, or name them by UUID.");
  }
  return visible;
}

VisibleGpus visible_to_rocm(const Environment& environment, std::span<const NameableGpu> gpus) {
  const auto rocr = environment.get(kRocr);
  const std::string_view second_name = environment.get(kHip) ? kHip : kCuda;
  auto second = environment.get(second_name);
  // Slurm writes the same list in both, and means it once.
  if (second_name == kCuda && second == rocr && environment.get("SLURM_JOB_ID")) second.reset();
  if (!rocr && !second) return by_default(gpus);
  if (!second) return apply_list(kRocr, *rocr, gpus);
  if (!rocr) {
    // Beside an NVIDIA card, CUDA's list is not meant for the CPU's own graphics.
    const bool is_meant = second_name == kHip || !by_default(gpus).chosen.empty();
    return is_meant ? apply_list(second_name, *second, gpus) : VisibleGpus{};
  }

  const VisibleGpus first = apply_list(kRocr, *rocr, gpus);
  std::vector<NameableGpu> left;
  for (const std::size_t i : first.chosen) left.push_back({static_cast<int>(left.size()), gpus[i].ids});
  VisibleGpus visible = apply_list(second_name, *second, left);
  for (std::size_t& i : visible.chosen) i = first.chosen[i];
  visible.notes.insert(visible.notes.begin(), first.notes.begin(), first.notes.end());
  return visible;
}

}  // namespace stoker
