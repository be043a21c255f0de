// A job as a form and its particulars. A record takes two kilobytes, and the jobs of a sweep differ in a few
// values, so they share the encoding of all the rest.
#pragma once

#include "wire/engine_messages.h"

namespace stoker {

struct PackedRecord {
  std::string form;
  Particulars particulars;
  // The arguments and the command line. No packed listing has them, since they may hold a secret.
  std::string wording;
};

PackedRecord pack(JobRecord job);
void restore_wording(JobRecord& job, std::string_view wording);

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
