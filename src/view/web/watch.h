// All that the portal knows, and the only part of it that asks a back end. Any thread may call it.
#pragma once

#include <atomic>

#include "explain/diagnosis.h"
#include "view/live_job.h"
#include "view/web/history.h"
#include "view/web/latest.h"
#include "view/web/log_window.h"

namespace stoker::web {

struct GpuReading {
  std::string node;
  int number = 0;
  std::optional<double> percent;
  std::optional<double> memory_bytes;
  std::optional<double> watts;
  bool is_long_idle = false;
};

// A running job whose recording is ours to read.
struct RunningJob {
  JobId id = 0;
  Run run;
  std::vector<GpuReading> gpus;
};

using Jobs = std::vector<JobRecord>;
using RunningJobs = std::vector<RunningJob>;

enum class Action { Cancel, Hold, Release };

class Watch {
 public:
  struct Sources {
    BackendOpener open;
    Grid grid;
    std::function<std::optional<Cluster>()> cluster;  // for a diagnosis
  };
  explicit Watch(Sources sources);

  // The first contact, at which ssh may want a password. It fails only if the cluster cannot be reached.
  Promise<void> begin();

  const Grid& grid() const { return sources_.grid; }
  std::string cluster_name() const;
  uid_t own_uid() const;
  bool may_steer(const JobRecord& job) const;
  // On Slurm, a job's files are opened with our rights, so another user's job could name any file of ours.
  bool may_read(const JobRecord& job) const;

  Known<Overview> overview(const OverviewQuery& query = {});
  Known<RunningJobs> running(const Known<Overview>& overview, Millis patience = kLongWait);
  // With the jobs that have ended lately.
  const History& history(Millis patience = kLongWait);
  // Those that have ended since then, and those that run.
  HistoryState each_run_since(Time time, const std::function<void(const Run&)>& visit);

  // `name` is a job, a task or an array, and gives no records if there is none.
  Known<Jobs> jobs(const std::string& name);
  Known<JobReport> report(const JobRecord& job);
  Known<explain::Diagnosis> diagnosis(const std::string& name, std::shared_ptr<const Jobs> jobs,
                                      Millis patience);
  Result<LogWindow> log(const JobRecord& job, LogStream stream,
                        std::function<Result<LogWindow>(const LogSource&)> choose);

  Result<> act(Action action, const JobSelector& job);

 private:
  struct FollowedJob {
    explicit FollowedJob(Lane& lane) : report(lane, 1s) {}
    std::shared_ptr<LiveJob> live = std::make_shared<LiveJob>(Detail::Plots);
    Latest<JobReport> report;
  };

  Result<Overview> look(Backend& backend, const OverviewQuery& query);
  RunningJobs follow_running(Backend& backend, const Overview& overview);
  void fill_history();

  Sources sources_;
  mutable std::mutex mutex_;  // over the next two
  std::string cluster_name_;
  uid_t own_uid_ = geteuid();

  History history_;
  std::atomic<bool> is_filling_ = false;
  std::map<JobId, LiveJob> followed_;  // of `history_lane_`

  Shelf<Latest<Overview>> overviews_;
  Shelf<Latest<Jobs>> jobs_;
  Shelf<FollowedJob> reports_;
  Shelf<Latest<explain::Diagnosis>> diagnoses_;

  // After all that their work uses. Steering shares a lane with the queue, so that its effect is seen at
  // once.
  Lane queue_lane_;
  Lane file_lane_;
  Lane diagnosis_lane_;
  Lane history_lane_;
  Latest<bool> news_;
  Latest<RunningJobs> running_;
};

}  // namespace stoker::web
