#include "model/index_set.h"

#include <algorithm>

namespace stoker {
namespace {

template <class Runs>
auto find_run(Runs& runs, int index) {
  const auto run = std::ranges::lower_bound(runs, index, {}, &IndexSet::Run::last);
  const bool holds = run != runs.end() && index >= run->first && (index - run->first) % run->stride == 0;
  return holds ? run : runs.end();
}

}  // namespace

IndexSet IndexSet::of(std::vector<int> indices) {
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  IndexSet set;
  for (std::size_t first = 0; first < indices.size();) {
    std::size_t last = first;
    const int stride = first + 1 < indices.size() ? indices[first + 1] - indices[first] : 1;
    while (last + 1 < indices.size() && indices[last + 1] - indices[last] == stride) ++last;
    if (stride > 1 && last - first < 2) last = first;  // two indices make no pattern
    set.runs.push_back({indices[first], indices[last], last == first ? 1 : stride});
    first = last + 1;
  }
  return set;
}

std::size_t IndexSet::size() const {
  std::size_t count = 0;
  for (const Run& run : runs) count += static_cast<std::size_t>((run.last - run.first) / run.stride) + 1;
  return count;
}

bool IndexSet::contains(int index) const { return find_run(runs, index) != runs.end(); }

std::vector<int> IndexSet::expand() const {
  std::vector<int> indices;
  for (const Run& run : runs) {
    for (long index = run.first; index <= run.last; index += run.stride)
      indices.push_back(static_cast<int>(index));
  }
  return indices;
}

void IndexSet::erase(int index) {
  auto run = find_run(runs, index);
  if (run == runs.end()) return;
  const Run old = *run;
  run = runs.erase(run);
  if (index < old.last) run = runs.insert(run, {index + old.stride, old.last, old.stride});
  if (index > old.first) runs.insert(run, {old.first, index - old.stride, old.stride});
}

void IndexSet::erase(const IndexSet& others) {
  if (others.empty()) return;
  if (others.front() == others.back()) return erase(others.front());
  std::vector<int> kept = expand();
  std::erase_if(kept, [&](int index) { return others.contains(index); });
  *this = of(std::move(kept));
}

IndexSet common_indices(const IndexSet& a, const IndexSet& b) {
  if (a.empty() || b.empty()) return {};
  const auto span = [](const IndexSet& set) { return set.back() - set.front(); };
  const bool a_is_smaller = span(a) < span(b);
  std::vector<int> indices = (a_is_smaller ? a : b).expand();
  std::erase_if(indices, [&](int index) { return !(a_is_smaller ? b : a).contains(index); });
  return IndexSet::of(std::move(indices));
}

}  // namespace stoker
