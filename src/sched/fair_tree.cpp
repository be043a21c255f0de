#include "sched/fair_tree.h"

#include <limits>

namespace stoker {
namespace {

class FairTree {
 public:
  explicit FairTree(std::span<Standing> rows) : rows_(rows), children_(rows.size()) {
    std::vector<std::size_t> path;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      path.resize(rows[row].depth);
      if (!path.empty()) children_[path.back()].push_back(row);
      path.push_back(row);
      users_ += rows[row].is_user() ? 1 : 0;
    }
    for (const std::vector<std::size_t>& level : children_) divide(level);
    rows.front().usage_of_level = 1;
    rank_ = unranked_ = users_;
    rank(children_.front());
  }

 private:
  void divide(const std::vector<std::size_t>& level) {
    double shares = 0;
    double usage = 0;
    for (const std::size_t row : level) {
      shares += rows_[row].shares;
      usage += rows_[row].usage;
    }
    for (const std::size_t row : level) {
      rows_[row].share_of_level = shares > 0 ? rows_[row].shares / shares : 0;
      rows_[row].usage_of_level = usage > 0 ? rows_[row].usage / usage : 0;
    }
  }

  double claim_of(std::size_t row) const {
    const Standing& standing = rows_[row];
    if (standing.shares == 0) return 0;
    return standing.usage_of_level > 0 ? standing.share_of_level / standing.usage_of_level
                                       : std::numeric_limits<double>::infinity();
  }

  // Users who tie share a rank, also with the best user of an account that ties with them. Accounts that tie
  // are taken as one.
  void rank(std::vector<std::size_t> level) {
    std::ranges::sort(level, std::greater{}, [&](std::size_t row) { return claim_of(row); });
    for (auto next = level.begin(); next != level.end();) {
      std::vector<std::size_t> below;
      for (const double claim = claim_of(*next); next != level.end() && claim_of(*next) == claim; ++next) {
        below.insert(below.end(), children_[*next].begin(), children_[*next].end());
        if (!rows_[*next].is_user()) continue;
        rows_[*next].factor = static_cast<double>(rank_) / users_;
        --unranked_;
      }
      rank(std::move(below));
      rank_ = unranked_;
    }
  }

  std::span<Standing> rows_;
  std::vector<std::vector<std::size_t>> children_;
  int users_ = 0;
  int unranked_ = 0;
  int rank_ = 0;
};

}  // namespace

void rank_fairly(std::span<Standing> rows) {
  if (!rows.empty()) const FairTree tree{rows};
}

}  // namespace stoker
