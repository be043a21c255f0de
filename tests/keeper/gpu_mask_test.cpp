#include "keeper/gpu_mask.h"

#include <gmock/gmock.h>

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Gpu card(int index, std::string file, GpuVariable variable = kCudaVariable) {
  return {.variables = variable, .visible_index = index, .is_virtual = false, .file = std::move(file)};
}

const Strings kMachineFiles{"/dev/nvidia0",   "/dev/nvidia1",    "/dev/nvidia10",
                            "/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/kfd"};

TEST(GpuMask, HidesOtherGpusAndUnlistedCardsButNotWhatAllGpusNeed) {
  const Node node{.gpus = {card(0, "/dev/nvidia0"), card(1, "/dev/nvidia1"), card(0, "/dev/dri/renderD128"),
                           card(2, "/dev/null")}};
  EXPECT_THAT(devices_to_hide(node, {.gpus = {{1, node.gpus[1]}}}, kMachineFiles),
              ElementsAre("/dev/nvidia0", "/dev/nvidia10", "/dev/dri/renderD128"));
}

TEST(GpuMask, HidesNothingFromAJobWhoseOwnDeviceIsUnknown) {
  const Node node{.gpus = {card(0, ""), card(1, "/dev/nvidia1")}};
  EXPECT_THAT(devices_to_hide(node, {.gpus = {{0, node.gpus[0]}}}, kMachineFiles), IsEmpty());
}

TEST(GpuMask, EachVendorsGpusAreNumberedAfreshInTheirOrder) {
  const JobRecord job{
      .allocation = {{.gpus = {{0, card(5, "")}, {1, card(2, "")}, {2, card(3, "", kRocrVariable)}}}}};
  const JobRecord seen = as_seen_behind_mask(job);
  std::vector<int> numbers;
  for (const HeldGpu& held : seen.allocation.front().gpus) numbers.push_back(held.gpu.visible_index);
  EXPECT_THAT(numbers, ElementsAre(1, 0, 0));
}

}  // namespace
}  // namespace stoker
