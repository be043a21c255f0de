#include "site/setup/cloud_sizes.h"

#include <array>

#include "slurm/hostlist.h"

namespace stoker {
namespace {

constexpr std::string_view kSizePrefix = "Standard_";
// A guest has been seen with 7% less than is listed, and Slurm takes no node with less than was declared.
constexpr double kGuestShare = 0.92;

struct KnownSize {
  std::string_view name;
  int cpus;
  int memory_gib;
  std::string_view gpu_type;
  int gpus;
  bool has_infiniband;
};

constexpr auto kKnownSizes = std::to_array<KnownSize>({
    {"ND96isr_MI300X_v5", 96, 1850, "mi300x", 8, true},
    {"ND96isr_H100_v5", 96, 1900, "h100", 8, true},
    {"ND96isr_H200_v5", 96, 1850, "h200", 8, true},
    {"ND96asr_v4", 96, 900, "a100", 8, true},
    {"ND96amsr_A100_v4", 96, 1900, "a100", 8, true},
    {"NC24ads_A100_v4", 24, 220, "a100", 1, false},
    {"NC48ads_A100_v4", 48, 440, "a100", 2, false},
    {"NC96ads_A100_v4", 96, 880, "a100", 4, false},
    {"NC40ads_H100_v5", 40, 320, "h100", 1, false},
    {"NC80adis_H100_v5", 80, 640, "h100", 2, false},
});

// An MI300X takes eight render minors, one for each partition that it could have.
std::string device_files_of(const KnownSize& size) {
  Strings files;
  for (int i = 0; i < size.gpus; ++i) {
    files.push_back(size.gpu_type == "mi300x" ? fmt::format("/dev/dri/renderD{}", 128 + 8 * i)
                                              : fmt::format("/dev/nvidia{}", i));
  }
  return fold_hostlist(files);
}

}  // namespace

Result<CloudSize> find_cloud_size(std::string_view name) {
  std::string_view bare = trim(name);
  if (equal_ignoring_case(bare.substr(0, kSizePrefix.size()), kSizePrefix))
    bare.remove_prefix(kSizePrefix.size());
  Strings known;
  for (const KnownSize& size : kKnownSizes) {
    known.emplace_back(size.name);
    if (!equal_ignoring_case(bare, size.name)) continue;
    return CloudSize{.name = fmt::format("{}{}", kSizePrefix, size.name),
                     .cpus = size.cpus,
                     .memory_gib = static_cast<double>(size.memory_gib),
                     .gpus = {std::string{size.gpu_type}, device_files_of(size), size.gpus},
                     .has_infiniband = size.has_infiniband};
  }
  return fail("stoker does not know the size \"{}\"", printable(name))
      .advise("Choose from {}.", join(known, ", "));
}

NodeGroup nodes_of_size(const CloudSize& size, std::string names) {
  const int threads = std::max(1, size.threads_per_core);
  NodeGroup group{.names = std::move(names),
                  .cores_per_socket = std::max(1, size.cpus / threads),
                  .threads_per_core = threads,
                  .memory = memory_for_jobs(static_cast<MiB>(size.memory_gib * 1024 * kGuestShare))};
  if (size.gpus.count > 0) group.gpus.push_back(size.gpus);
  return group;
}

}  // namespace stoker
