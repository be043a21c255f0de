#pragma once

#include <functional>
#include <map>
#include <set>

#include "engine/dormitory.h"

namespace stoker {

// The jobs in the engine's memory, with the indexes that keep arrays and singletons cheap. States
// and tasks change only through it. Most waiting jobs are asleep, and one wakes when it is looked up.
class JobTable {
 public:
  // The records of one array.
  struct Family {
    std::set<JobId> members;
    std::set<JobId> waiting;
    std::map<int, JobId> by_task;  // of the records that hold a single task
    int running = 0;
    bool has_started = false;

    bool is_finished() const { return waiting.empty() && running == 0; }
  };

  Job& add(Job job);
  void erase(JobId id);
  void set_state(Job& job, JobState state);
  void set_name(Job& job, const std::string& name);
  // Gives `tasks`, which have been taken out of a waiting record, a record of their own.
  Job& split_off(Job& from, IndexSet tasks, JobId new_id);

  Job* find(JobId id);
  const Job* find(JobId id) const;
  const Family* family(JobId array_id) const;
  // The job, or all the records of the array, with that id.
  std::vector<JobId> named_by(JobId id) const;
  // The record that holds that task.
  const Job* find_task(JobId array_id, int task) const;
  // Whether an unfinished job of that name passes the test.
  bool has_namesake(const std::string& name, const std::function<bool(const JobRecord&)>& test) const;

  bool has(JobId id) const { return jobs_.contains(id) || asleep().contains(id); }
  // No reference to a waiting job outlives this. Returns how many have fallen asleep.
  std::size_t rest();
  void wake_all();
  const std::map<JobId, Job>& awake() const { return jobs_; }
  const std::map<JobId, Dormitory::Sleeper>& asleep() const { return dormitory_.sleepers(); }
  // Those that still share a record with an earlier task of their array. It walks all arrays.
  std::size_t count_recordless_tasks() const;
  std::size_t waiting_count() const { return waiting_; }
  std::size_t running_count() const { return running_; }

 private:
  void count(const JobRecord& job, bool in);

  std::map<JobId, Job> jobs_;
  Dormitory dormitory_;
  std::vector<JobId> drowsy_;  // those that have come, woken or been requeued since the last rest
  std::map<JobId, Family> families_;
  std::set<std::pair<std::size_t, JobId>> by_name_;  // its hash
  std::size_t waiting_ = 0;
  std::size_t running_ = 0;
};

}  // namespace stoker
