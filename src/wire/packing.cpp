#include "wire/packing.h"

#include "wire/codec.h"

namespace stoker {

PackedRecord pack(JobRecord job) {
  Strings words = std::exchange(job.request.arguments, {});
  words.push_back(std::exchange(job.request.submit_line, {}));
  PackedRecord packed{.particulars = {std::exchange(job.id, 0), std::exchange(job.request.name, {}),
                                      std::exchange(job.submitted, {}), std::exchange(job.eligible, {}),
                                      std::exchange(job.priority, 0), std::exchange(job.reason, {}),
                                      std::exchange(job.limit, {})},
                      .wording = encoded(words)};
  packed.form = encoded(job);
  return packed;
}

void restore_wording(JobRecord& job, std::string_view wording) {
  job.request.arguments = decode<Strings>(wording).value();
  job.request.submit_line = std::move(job.request.arguments.back());
  job.request.arguments.pop_back();
}

JobRecord* Unpacker::unpack(const std::string& form, const Particulars& particulars) {
  if (std::exchange(form_, &form) != &form) record_ = decode<JobRecord>(form);
  if (!record_) return nullptr;
  record_->id = particulars.id;
  record_->request.name = particulars.name;
  record_->submitted = particulars.submitted;
  record_->eligible = particulars.eligible;
  record_->priority = particulars.priority;
  record_->reason = particulars.reason;
  record_->limit = particulars.limit;
  return &*record_;
}

Result<> for_each_job(JobList& list, const std::function<void(JobRecord&)>& visit) {
  for (JobRecord& job : list.jobs) visit(job);
  Unpacker unpacker;
  PackedJob packed;
  for (std::string_view rest = list.packed; !rest.empty();) {
    const bool is_whole = decode_next(rest, packed) && packed.form < list.forms.size();
    JobRecord* job = is_whole ? unpacker.unpack(list.forms[packed.form], packed.particulars) : nullptr;
    if (job == nullptr) return fail("the engine's answer cannot be read").advise("Run `stoker engine stop`.");
    visit(*job);
  }
  return {};
}

}  // namespace stoker
