#pragma once

#include <cstddef>
#include <vector>

namespace stoker {

// The indices of an array job. A million of them in a row, or at a stride, take one run.
struct IndexSet {
  struct Run {
    int first = 0;
    int last = 0;
    int stride = 1;

    bool operator==(const Run&) const = default;
  };
  std::vector<Run> runs;  // ascending and disjoint

  // From indices in any order, repeats allowed.
  static IndexSet of(std::vector<int> indices);

  bool empty() const { return runs.empty(); }
  std::size_t size() const;
  int front() const { return runs.front().first; }
  int back() const { return runs.back().last; }
  bool contains(int index) const;
  std::vector<int> expand() const;

  void erase(int index);
  void erase(const IndexSet& others);

  bool operator==(const IndexSet&) const = default;
};

// In time that grows with the smaller of the two.
IndexSet common_indices(const IndexSet& a, const IndexSet& b);

}  // namespace stoker
