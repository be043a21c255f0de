// Answers that are kept, so that a page need not wait for a back end that is slow.
#pragma once

#include <list>

#include "view/web/lane.h"

namespace stoker::web {

template <class T>
struct Known {
  std::shared_ptr<const T> value;  // null until the first answer
  Time time;                       // of that
  std::optional<Error> trouble;    // if the last attempt failed
};

// How long a page waits for an answer when it has a recent one to fall back on, and when it has not.
inline constexpr Millis kBriefWait{20};
inline constexpr Millis kLongWait = 4s;

// The last answer to a question that is put to a lane, and put again only while somebody wants to know.
template <class T>
class Latest {
 public:
  // An answer is good for `life`, or for longer if it was costly.
  Latest(Lane& lane, Millis life) : lane_(lane), state_(std::make_shared<State>(life)) {}

  Known<T> get(std::function<Result<T>(Backend&)> question, Millis patience = kLongWait) {
    constexpr Seconds kStillRecent{15};
    std::unique_lock lock{state_->mutex};
    if (!state_->pending && Steady::now() >= state_->good_until) {
      state_->pending = lane_.start<void>([state = state_, question = std::move(question)](Backend& backend) {
        const auto began = Steady::now();
        Result<T> answer = question(backend);
        state->note(std::move(answer), Steady::now() - began);
        return Result<>{};
      });
    }
    if (const auto pending = state_->pending) {
      if (Steady::now() < state_->good_until + kStillRecent) patience = std::min(patience, kBriefWait);
      lock.unlock();
      const auto outcome = pending->await(patience);
      // The back end could not be opened.
      if (outcome && !*outcome) state_->note(Failure{outcome->error()}, 0s);
      lock.lock();
    }
    return state_->known;
  }

  // What is known is wrong now, so the next who asks waits for the truth.
  void expire() {
    const std::scoped_lock lock{state_->mutex};
    state_->good_until = Steady::time_point::min();
  }

 private:
  struct State {
    explicit State(Millis shortest) : life(shortest) {}

    void note(Result<T> answer, Steady::duration cost) {
      constexpr int kRestForEachAsking = 10;
      constexpr Steady::duration kLongestLife = 30s;
      // The old answer, which may be large, is freed after the lock is.
      Known<T> fresh;
      const std::scoped_lock lock{mutex};
      if (answer) {
        fresh = {std::make_shared<const T>(*std::move(answer)), wall_clock()};
        std::swap(known, fresh);
      } else {
        known.trouble = answer.error();
      }
      good_until =
          Steady::now() + std::max<Steady::duration>(life, std::min(kRestForEachAsking * cost, kLongestLife));
      pending.reset();
    }

    Millis life;
    std::mutex mutex;
    Known<T> known;
    std::optional<Promise<void>> pending;
    Steady::time_point good_until = Steady::time_point::min();
  };

  Lane& lane_;
  std::shared_ptr<State> state_;
};

// The few things of a kind that were last asked for, by name.
template <class T>
class Shelf {
 public:
  template <class... Makings>
  std::shared_ptr<T> take(const std::string& name, Makings&&... makings) {
    constexpr std::size_t kMostKept = 12;
    const std::scoped_lock lock{mutex_};
    const auto found = std::ranges::find(items_, name, &Item::first);
    if (found == items_.end()) {
      items_.emplace_front(name, std::make_shared<T>(std::forward<Makings>(makings)...));
    } else {
      items_.splice(items_.begin(), items_, found);
    }
    if (items_.size() > kMostKept) items_.pop_back();
    return items_.front().second;
  }

  void for_each(const std::function<void(T&)>& action) {
    const std::scoped_lock lock{mutex_};
    for (const Item& item : items_) action(*item.second);
  }

 private:
  using Item = std::pair<std::string, std::shared_ptr<T>>;
  std::mutex mutex_;
  std::list<Item> items_;
};

}  // namespace stoker::web
