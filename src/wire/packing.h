// A job as a form and its particulars. A record takes two kilobytes, and the jobs of a sweep differ in a few
// values, so they share the encoding of all the rest.
#pragma once

#include "wire/engine_messages.h"

namespace stoker {

// What a form leaves out besides the particulars. No packed listing has it, since it may hold a secret.
struct Wording {
  std::string submit_line;
  Strings arguments;
};

struct PackedRecord {
  std::string form;
  Particulars particulars;
  Wording wording;
};

PackedRecord pack(JobRecord job);

// Decodes a form only when it is not the last one, which its address tells: forms must outlive it.
class Unpacker {
 public:
  // Good until the next call. Null if the form cannot be read.
  JobRecord* unpack(const std::string& form, const Particulars& particulars);

 private:
  const std::string* form_ = nullptr;
  std::optional<JobRecord> record_;
};

// The whole jobs and then the packed ones, each of which lasts only for its call.
Result<> for_each_job(JobList& list, const std::function<void(JobRecord&)>& visit);

}  // namespace stoker
