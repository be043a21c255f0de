#pragma once

#include <array>
#include <memory>

#include "model/job_record.h"

namespace stoker {

// Bytes that many jobs may share: a script, an environment.
struct Blob {
  std::int64_t id = 0;
  std::string bytes;
};

// What a job needs in order to run, and no query may show.
enum Belonging { kScript, kEnvironment, kInheritance, kRehearsalCluster, kBelongingCount };
using Belongings = std::array<std::shared_ptr<const Blob>, kBelongingCount>;

// Jobs that come one after another mostly have the same, and one copy then serves them all.
class SharedBelongings {
 public:
  std::shared_ptr<const Belongings> share(const Belongings& belongings) {
    auto shared = latest_.lock();
    if (!shared || *shared != belongings) latest_ = shared = std::make_shared<const Belongings>(belongings);
    return shared;
  }

 private:
  std::weak_ptr<const Belongings> latest_;
};

// A job as the engine holds it.
struct Job {
  JobRecord record;
  Belongings belongings;
  std::int64_t token = 0;  // see Submit
};

}  // namespace stoker
