// A job's recorder, in a process of its own: a page table, a driver or a file system may keep it waiting for
// any time, and the job's limits must not wait with it. The owner keeps the clock and asks for each sample.
#pragma once

#include <poll.h>

#include "meter/recorder.h"
#include "wire/channel.h"

namespace stoker {

class Meter {
 public:
  enum class Kinship {
    Child,
    Sibling,  // for a keeper, below which everything belongs to the job
  };

  // The process starts with the first sweep, which is due after `delay`.
  Meter(RecorderPlan plan, Kinship kinship, Millis delay);

  std::optional<Steady::time_point> due() const { return due_; }
  // Is dropped while the last one has no answer.
  void sweep(const Sweep& order);
  // Readable when there is something to hear; -1 when there never will be.
  int fd() const { return channel_ && !channel_->is_closed() ? channel_->fd() : -1; }
  int events() const { return POLLIN | (channel_ && channel_->has_output() ? POLLOUT : 0); }
  std::optional<Swept> hear();
  // Waits a little for the answer to the latest sweep.
  std::optional<Swept> await();
  // Ends the recording, if one was begun.
  std::optional<Swept> finish(const Sweep& order);

  pid_t pid() const { return pid_; }

 private:
  Result<> start();
  bool forget_if_dead();
  void send(Sweep order);

  RecorderPlan plan_;
  Kinship kinship_;
  Steady::time_point started_;
  std::optional<Steady::time_point> due_;
  pid_t pid_ = 0;
  std::optional<Channel> channel_;
  int unanswered_ = 0;
  Steady::time_point asked_at_;
};

// Whether many other jobs have started just before this one.
enum class Traffic { Calm, Burst };

// For a job that has just started, whose keeper is this process.
Meter meter_for(const JobRecord& job, const std::string& folder, const Upkeep& upkeep, Traffic traffic);

}  // namespace stoker
