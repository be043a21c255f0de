#include "view/web/shared_backend.h"

namespace stoker::web {
namespace {

// A plain mutex would let a thread that asks without pause keep the others out.
struct Turnstile {
  std::unique_ptr<Backend> backend;
  std::mutex mutex;
  std::condition_variable has_turned;
  std::uint64_t tickets = 0;
  std::uint64_t serving = 0;
};

class Turn {
 public:
  explicit Turn(Turnstile& turnstile) : turnstile_(turnstile) {
    std::unique_lock lock{turnstile.mutex};
    turnstile.has_turned.wait(lock,
                              [&, ticket = turnstile.tickets++] { return turnstile.serving == ticket; });
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const std::scoped_lock lock{turnstile_.mutex};
    ++turnstile_.serving;
    turnstile_.has_turned.notify_all();
  }

  Backend* operator->() const { return turnstile_.backend.get(); }

 private:
  Turnstile& turnstile_;
};

class SharedBackend final : public Backend {
 public:
  explicit SharedBackend(std::shared_ptr<Turnstile> turnstile) : turnstile_(std::move(turnstile)) {}

  Judge judge() const override { return turn()->judge(); }
  uid_t own_uid() const override { return turn()->own_uid(); }
  Result<Accepted> submit(Submission submission, const std::optional<Rehearsal>& rehearsal) override {
    return turn()->submit(std::move(submission), rehearsal);
  }
  Result<> cancel(const JobSelector& job) override { return turn()->cancel(job); }
  Result<> hold(const JobSelector& job, bool holds) override { return turn()->hold(job, holds); }
  Result<Strings> shell_command(const AskShell& order) override { return turn()->shell_command(order); }
  Result<Overview> overview(const OverviewQuery& query) override { return turn()->overview(query); }
  Result<std::vector<JobRecord>> finished(const ListFinished& page) override {
    return turn()->finished(page);
  }
  Result<std::vector<JobRecord>> find(JobId id) override { return turn()->find(id); }
  Result<std::vector<JobRecord>> recent(std::optional<int> count) override { return turn()->recent(count); }
  Result<std::vector<JobRecord>> runs_since(Time time) override { return turn()->runs_since(time); }
  Result<bool> await_change(JobId id, Steady::time_point deadline, int interrupt) override {
    return turn()->await_change(id, deadline, interrupt);
  }
  Result<Prospects> prospects(const JobRecord& job) override { return turn()->prospects(job); }
  Result<std::vector<Budget>> budgets(const JobRecord& job) override { return turn()->budgets(job); }
  Result<std::string> script_of(const JobRecord& job) override { return turn()->script_of(job); }
  Result<LogPiece> read_log(const JobRecord& job, LogStream stream,
                            std::optional<std::int64_t> offset) override {
    return turn()->read_log(job, stream, offset);
  }
  Result<std::string> read_recording(const JobRecord& job, const std::string& node,
                                     std::int64_t offset) override {
    return turn()->read_recording(job, node, offset);
  }

 private:
  Turn turn() const { return Turn{*turnstile_}; }

  std::shared_ptr<Turnstile> turnstile_;
};

}  // namespace

BackendOpener share_backend(std::unique_ptr<Backend> backend) {
  const auto turnstile = std::make_shared<Turnstile>();
  turnstile->backend = std::move(backend);
  return [turnstile]() -> Result<std::unique_ptr<Backend>> {
    return std::make_unique<SharedBackend>(turnstile);
  };
}

}  // namespace stoker::web
