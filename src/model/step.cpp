#include "model/step.h"

namespace stoker {

std::vector<TaskPlace> task_places(const StepLayout& layout) {
  std::size_t tasks = 0;
  for (const StepShare& share : layout) tasks += share.ranks.size();
  std::vector<TaskPlace> places(tasks);
  for (int share = 0; share < std::ssize(layout); ++share) {
    int local_id = 0;
    for (const int rank : layout[share].ranks) places.at(rank) = {share, local_id++};
  }
  return places;
}

}  // namespace stoker
