// Waiting jobs that nothing is being done to, packed.
#pragma once

#include <map>
#include <unordered_map>

#include "engine/job.h"
#include "wire/packing.h"

namespace stoker {

class Dormitory {
 public:
  struct Use {
    uid_t uid = 0;  // of the jobs that have the form
    std::size_t sleepers = 0;
  };
  using Forms = std::unordered_map<std::string, Use>;
  struct Sleeper {
    Forms::value_type* form = nullptr;
    Particulars particulars;
    std::string wording;
    std::shared_ptr<const Belongings> belongings;
    std::int64_t token = 0;

    uid_t uid() const { return form->second.uid; }
    JobRecord record() const;
  };

  // The others are few, and the queue finds them by walking through the jobs that are awake.
  static bool takes(const JobRecord& job) {
    return job.state == JobState::Pending && !job.array && job.rehearsal == 0 &&
           job.request.reservation.empty();
  }

  void put(Job job);
  std::optional<Job> take(JobId id);
  const std::map<JobId, Sleeper>& sleepers() const { return sleepers_; }

 private:
  Forms forms_;
  SharedBelongings shared_;
  std::map<JobId, Sleeper> sleepers_;
};

}  // namespace stoker
