// The back end on a thread of its own, so that a slow one never holds up a key.
#pragma once

#include <condition_variable>
#include <thread>

#include "view/top/gatherer.h"
#include "view/top/state.h"

namespace stoker::top {

struct Outcome {
  std::string notice;
  Strings shell;  // the command, if one was asked for
  bool is_failure = false;
};

class Feed {
 public:
  // A byte is written to `bell` whenever there is news.
  Feed(Gatherer& gatherer, SharedPicture& picture, Interest interest, int bell);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  void attend_to(const Interest& interest);
  void carry_out(Order order);
  std::vector<Outcome> take_outcomes();

  bool is_cancelling();
  // Waits until the cancellations are carried out. False if the thread is then still waiting for the back
  // end.
  bool finish();

 private:
  void work();
  Outcome perform(const Order& order);
  void go_round(const Interest& interest);
  bool rest(Millis time, const Interest& served);
  void ring() const;

  Gatherer& gatherer_;
  SharedPicture& picture_;
  int bell_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Interest interest_;
  std::deque<Order> orders_;
  std::vector<Outcome> outcomes_;
  bool is_ending_ = false;
  bool has_ended_ = false;
  std::thread thread_;
};

}  // namespace stoker::top
