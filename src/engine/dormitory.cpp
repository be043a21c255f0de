#include "engine/dormitory.h"

namespace stoker {

JobRecord Dormitory::Sleeper::record() const {
  JobRecord job = std::move(*Unpacker{}.unpack(form->first, particulars));
  restore_wording(job, wording);
  return job;
}

void Dormitory::put(Job job) {
  const JobId id = job.record.id;
  const uid_t uid = job.record.uid;
  PackedRecord packed = pack(std::move(job.record));
  auto form = forms_.find(packed.form);
  // Copies, which have no room to spare.
  if (form == forms_.end()) form = forms_.emplace(packed.form, Use{uid}).first;
  ++form->second.sleepers;
  sleepers_.emplace(id, Sleeper{&*form, std::move(packed.particulars), packed.wording,
                                shared_.share(job.belongings), job.token});
}

std::optional<Job> Dormitory::take(JobId id) {
  auto entry = sleepers_.extract(id);
  if (!entry) return std::nullopt;
  Sleeper& sleeper = entry.mapped();
  Job job{sleeper.record(), *sleeper.belongings, sleeper.token};
  if (--sleeper.form->second.sleepers == 0) forms_.erase(forms_.find(sleeper.form->first));
  return job;
}

}  // namespace stoker
