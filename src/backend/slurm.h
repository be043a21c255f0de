// A real Slurm, through its own commands.
//
// Every query takes a lock in a controller that thousands share. So jobs that are being watched are asked
// about together, and ever less often; the recorder's news in the shared folder says when it is worth asking
// sooner.
#pragma once

#include <map>

#include "backend/backend.h"
#include "backend/slurm/site.h"
#include "backend/slurm/store.h"

namespace stoker {

// When to ask next.
class QueryPace {
 public:
  Steady::time_point due() const { return asked_ + pause_; }
  void note_query(Steady::time_point now);
  // Something has happened. Each time counts for less, or a large array would keep us asking.
  void hurry();

 private:
  Steady::time_point asked_;
  Millis pause_{0};
  Millis shortest_{0};
};

class SlurmBackend final : public Backend {
 public:
  SlurmBackend(SlurmSite site, SlurmStore store) : site_(std::move(site)), store_(std::move(store)) {}

  Judge judge() const override { return Judge::Site; }
  Result<Accepted> submit(Submission submission, const std::optional<Rehearsal>& rehearsal) override;
  Result<> cancel(const JobSelector& job) override;
  Result<> hold(const JobSelector& job, bool holds) override;
  Result<Strings> shell_command(const AskShell& order) override;
  Result<Overview> overview(const OverviewQuery& query) override;
  Result<std::vector<JobRecord>> finished(const ListFinished& page) override;
  Result<std::vector<JobRecord>> find(JobId id) override;
  Result<std::vector<JobRecord>> recent(std::optional<int> finished) override;
  Result<std::vector<JobRecord>> runs_since(Time time) override;
  Result<bool> await_change(JobId id, Steady::time_point deadline, int interrupt) override;
  Result<Prospects> prospects(const JobRecord& job) override;
  Result<std::string> script_of(const JobRecord& job) override;
  Result<LogPiece> read_log(const JobRecord& job, LogStream stream,
                            std::optional<std::int64_t> offset) override;
  Result<std::string> read_recording(const JobRecord& job, const std::string& node,
                                     std::int64_t offset) override;

 private:
  using Jobs = std::vector<JobRecord>;

  struct Watched {
    Jobs records;
    std::int64_t news = 0;
    bool is_over = false;
  };

  Result<Jobs> ask_queue(const Strings& filter);
  Jobs ask_accounting(const Strings& filter);
  Result<Jobs> own_runs(Time since, std::optional<int> newest);
  Result<Watched> first_look(JobId id);
  bool refresh(Steady::time_point deadline, int interrupt);
  bool take_in(const std::vector<JobId>& ids, const Jobs& queued);
  void update(JobId id, Watched& watched, const Jobs& queued);
  Jobs settled(Jobs runs, const Jobs& queued) const;
  void add_what_we_know(JobRecord& run) const;

  SlurmSite site_;
  SlurmStore store_;
  std::map<JobId, Watched> watched_;
  QueryPace pace_;
  // Logs and Ctrl-C do not wait for a slow controller.
  std::optional<RunningProgram> query_;
  std::vector<JobId> queried_ids_;
  std::vector<JobSelector> owed_cancels_;
  Steady::time_point news_due_;
  std::string last_trouble_;
  bool accounting_has_failed_ = false;

  // Everybody's, which are the dearest questions of all.
  Overview whole_queue_;
  Steady::time_point whole_queue_due_;
};

}  // namespace stoker
