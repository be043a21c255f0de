// Keeps one user of a shared engine from filling its queue or its memory.
#pragma once

#include "base/result.h"
#include "engine/job_table.h"

namespace stoker {

class Quotas {
 public:
  // Of scripts, environments and requests, also of jobs that have ended and can still be requeued.
  static constexpr std::size_t kMostBytes = 1024 * kBytesPerMiB;

  explicit Quotas(const JobTable& table) : table_(table) {}

  // A user may have as many jobs as there are free places, so some are always left for the next.
  Result<> check(uid_t user, std::size_t free_places);
  void note(const Job& job);

 private:
  // Jobs are struck off only when a limit seems reached, so the usual submission costs nothing.
  struct Tab {
    std::vector<JobId> unfinished;
    std::vector<std::pair<JobId, std::size_t>> held;
    std::size_t bytes = 0;
  };

  const JobTable& table_;
  std::map<uid_t, Tab> tabs_;
};

}  // namespace stoker
