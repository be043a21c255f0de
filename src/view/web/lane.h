// A back end with a thread to itself. A Backend is not thread-safe and may block for seconds, so each kind of
// work has a lane, and whoever waits for one sets a limit. The thread is as long-lived as its back end must
// be: ssh ends with the thread that started it.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "backend/backend.h"

namespace stoker::web {

using BackendOpener = std::function<Result<std::unique_ptr<Backend>>()>;

// The outcome of work in a lane. Copies share it.
template <class T>
class Promise {
 public:
  void keep(Result<T> outcome) const {
    const std::scoped_lock lock{state_->mutex};
    state_->outcome = std::move(outcome);
    state_->is_kept.notify_all();
  }

  // Absent if it takes longer.
  std::optional<Result<T>> await(Millis patience) const {
    std::unique_lock lock{state_->mutex};
    state_->is_kept.wait_for(lock, patience, [&] { return state_->outcome.has_value(); });
    return state_->outcome;
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable is_kept;
    std::optional<Result<T>> outcome;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

inline Failure no_answer(Millis patience) {
  return fail("the cluster has not answered in {} s", patience / 1s)
      .advise("Jobs go on. Try again in a moment.")
      .exit_code(kExitNoAnswer);
}

class Lane {
 public:
  // The back end is opened at the first use.
  explicit Lane(BackendOpener open);
  // Waits for the work in hand, and drops the rest.
  ~Lane();

  // `work` may outlive the caller, so it must own what it uses.
  template <class T>
  Promise<T> start(std::function<Result<T>(Backend&)> work,
                   Steady::time_point latest = Steady::time_point::max()) {
    Promise<T> promise;
    post({[promise, work = std::move(work)](const Result<Backend*>& backend) {
            promise.keep(backend ? work(**backend) : Failure{backend.error()});
          },
          latest});
    return promise;
  }

  // Work that has not begun when patience ends is never done.
  template <class T>
  Result<T> ask(std::function<Result<T>(Backend&)> work, Millis patience) {
    auto outcome = start(std::move(work), Steady::now() + patience).await(patience);
    return outcome ? *std::move(outcome) : no_answer(patience);
  }

 private:
  struct Task {
    std::function<void(const Result<Backend*>&)> run;
    Steady::time_point latest;
  };

  void post(Task task);
  std::optional<Task> next_task();
  Result<Backend*> backend();

  BackendOpener open_;
  std::unique_ptr<Backend> backend_;
  std::mutex mutex_;
  std::condition_variable has_news_;
  std::deque<Task> tasks_;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace stoker::web
