// Every finished job in brief, in memory, so that a search or a year's sum costs milliseconds.
//
// It is filled in short steps, the latest jobs first: all are listed, and then their recordings are read.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

#include "backend/backend.h"
#include "report/carbon.h"
#include "view/web/run.h"

namespace stoker::web {

struct HistoryState {
  std::size_t runs = 0;
  std::size_t unread = 0;  // of their recordings
  bool is_listed = false;
  bool was_whole = false;     // at any time
  bool is_cut_short = false;  // there are older jobs than fit
  bool is_own_only = false;   // as on Slurm
  std::optional<Error> trouble;

  bool is_whole() const { return is_listed && unread == 0; }
};

class History {
 public:
  static constexpr int kUsualPage = 5000;
  static constexpr std::size_t kMostRuns = 500'000;

  History(Grid grid, Time now, int page = kUsualPage) : grid_(std::move(grid)), page_(page), begun_(now) {}

  // These two are for one thread. After an error, a later step takes up the same work.
  void look_for_news();
  // True while there is more to do.
  Result<bool> step(Backend& backend);

  // The latest first, for as long as `visit` returns true.
  HistoryState each(const std::function<bool(const Run&)>& visit) const;

 private:
  using Key = std::pair<Time, std::string>;  // the end, and what tells one run from another

  Result<> list_page(Backend& backend);
  Result<> fetch_again(Backend& backend);
  void read_recordings(Backend& backend);
  bool add(const JobRecord& job);

  Grid grid_;
  int page_;
  Time begun_;
  std::deque<ListFinished> to_list_{ListFinished{}};
  // Whole records are large, so only a page of them is held, and the others are asked for a second time.
  std::deque<JobRecord> to_read_;
  std::deque<ListFinished> to_fetch_;
  std::unordered_map<std::string, Time> ends_;

  mutable std::mutex mutex_;  // over writing what follows, and over reading it from other threads
  std::map<Key, Run, std::greater<>> runs_;
  HistoryState state_;
};

}  // namespace stoker::web
