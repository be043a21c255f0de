// Jobs' scripts and environments, each stored once however many jobs share it.
//
// They are private files rather than rows of the ledger because an environment holds secrets, and a
// deleted row lingers in SQLite's log. A file goes as soon as its last job has ended.
#pragma once

#include <unordered_map>

#include "base/result.h"
#include "engine/job.h"

namespace stoker {

// Must outlive the blobs that it hands out.
class Spool {
 public:
  explicit Spool(std::string folder) : folder_(std::move(folder)) {}

  std::shared_ptr<const Blob> intern(std::string bytes);
  // One that an earlier engine stored. Null if it is gone.
  std::shared_ptr<const Blob> load(std::int64_t id);
  std::string path(const Blob& blob) const { return path(blob.id); }

  // Has the job's belongings on disk until `drop`.
  Result<> keep(JobId job, const Belongings& belongings);
  void drop(JobId job);
  // After recovery: deletes what no job keeps.
  void sweep();

 private:
  struct Entry {
    std::weak_ptr<const Blob> blob;
    int keepers = 0;
    bool on_disk = false;
  };

  std::string path(std::int64_t id) const;
  std::shared_ptr<const Blob> adopt(Blob content, bool on_disk);

  std::string folder_;
  std::int64_t next_id_ = 1;
  std::unordered_map<std::int64_t, Entry> entries_;
  std::unordered_map<std::string_view, std::int64_t> by_content_;
  SharedBelongings shared_;
  std::unordered_map<JobId, std::shared_ptr<const Belongings>> kept_;
};

}  // namespace stoker
