// Keeps the picture up to date from a back end, asking for each thing no oftener than it is worth.
#pragma once

#include <mutex>

#include "view/top/picture.h"

namespace stoker::top {

// The picture, for two threads.
class SharedPicture {
 public:
  template <class Use>
  auto with(Use use) {
    const std::scoped_lock lock{mutex_};
    return use(picture_);
  }

 private:
  std::mutex mutex_;
  Picture picture_;
};

class Gatherer {
 public:
  struct Sources {
    Backend& backend;
    Grid grid;
    std::function<std::optional<Cluster>()> cluster;
  };

  // The named jobs are listed however old they are, and whoever's.
  Gatherer(Sources sources, std::vector<JobRecord> named, SharedPicture& picture);

  // The parts of a round, the quickest first.
  Result<> update_list(const Interest& interest);
  void update_close_up(const Interest& interest);
  void update_log(LogStream stream);
  bool update_diagnosis();  // false if that was not due
  // After we have changed something.
  void hurry() { queue_.due = history_.due = {}; }

  Backend& backend() const { return sources_.backend; }

 private:
  // What takes long to fetch is fetched less often.
  struct Pace {
    Millis shortest;
    Millis longest;
    Steady::time_point due;

    bool is_due() const { return Steady::now() >= due; }
    void rest_after(Steady::time_point began);
  };

  Result<> fetch_queue(const Interest& interest);
  Result<> fetch_history();
  std::vector<Row> make_rows(const Interest& interest);

  Sources sources_;
  SharedPicture& picture_;
  std::vector<JobRecord> named_;

  Interest listed_;
  Overview overview_;
  std::vector<JobRecord> finished_;  // the latest first
  Pace queue_{900ms, 5s};
  Pace history_{900ms, 60s};
  Result<> history_outcome_;

  std::optional<JobRecord> chosen_;
  LiveJob live_{Detail::Sparklines};
  std::optional<std::int64_t> log_offset_;
  Pace diagnosis_{5s, 300s};
};

}  // namespace stoker::top
