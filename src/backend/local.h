#pragma once

#include "backend/backend.h"
#include "engine/client.h"

namespace stoker {

inline AskBudgets budgets_query(const JobRecord& job) {
  const JobRequest& request = job.request;
  return {job.uid, request.account, request.qos,
          request.partitions.empty() ? "" : request.partitions.front()};
}

// The embedded engine.
class LocalBackend final : public Backend {
 public:
  explicit LocalBackend(const Home& home) : engine_(home), watcher_(home) {}

  Judge judge() const override { return Judge::Stoker; }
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
  Result<std::vector<Budget>> budgets(const JobRecord& job) override;
  Result<std::string> script_of(const JobRecord& job) override;
  Result<LogPiece> read_log(const JobRecord& job, LogStream stream,
                            std::optional<std::int64_t> offset) override;
  Result<std::string> read_recording(const JobRecord& job, const std::string& node,
                                     std::int64_t offset) override;

 private:
  Result<> control(JobAction action, const JobSelector& job);

  EngineClient engine_;
  EngineClient watcher_;
  JobId watched_ = 0;
  Phase phase_ = Phase::Waiting;
};

}  // namespace stoker
