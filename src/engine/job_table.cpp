#include "engine/job_table.h"

namespace stoker {
namespace {

std::size_t hash_of(const std::string& name) { return std::hash<std::string>{}(name); }

template <class T>
void include(std::set<T>& ids, const T& id, bool in) {
  if (in) {
    ids.insert(id);
  } else {
    ids.erase(id);
  }
}

}  // namespace

// Enters the job in everything that depends on its state, or takes it out.
void JobTable::count(const JobRecord& job, bool in) {
  const int change = in ? 1 : -1;
  const bool waits = job.state == JobState::Pending;
  if (in && waits) drowsy_.push_back(job.id);
  if (!is_finished(job.state)) {
    (waits ? waiting_ : running_) += change;
    include(by_name_, std::pair{hash_of(job.request.name), job.id}, in);
  }
  if (!job.array) return;
  Family& family = families_[job.array->array_id];
  if (waits) include(family.waiting, job.id, in);
  if (holds_resources(job.state)) family.running += change;
  family.has_started = family.has_started || job.started;
}

Job& JobTable::add(Job job) {
  const JobId id = job.record.id;
  Job& added = jobs_.emplace(id, std::move(job)).first->second;
  count(added.record, true);
  if (const auto& array = added.record.array) {
    families_[array->array_id].members.insert(id);
    if (const auto task = added.record.array_task()) families_[array->array_id].by_task[*task] = id;
  }
  return added;
}

void JobTable::erase(JobId id) {
  const JobRecord& job = jobs_.at(id).record;
  count(job, false);
  if (job.array) {
    Family& family = families_.at(job.array->array_id);
    family.members.erase(id);
    if (const auto task = job.array_task()) family.by_task.erase(*task);
    if (family.members.empty()) families_.erase(job.array->array_id);
  }
  jobs_.erase(id);
}

void JobTable::set_state(Job& job, JobState state) {
  count(job.record, false);
  job.record.state = state;
  count(job.record, true);
}

void JobTable::set_name(Job& job, const std::string& name) {
  count(job.record, false);
  job.record.request.name = name;
  count(job.record, true);
}

Job& JobTable::split_off(Job& from, IndexSet tasks, JobId new_id) {
  // What stays behind may be a long list, and need not be copied.
  IndexSet rest = std::exchange(from.record.array->tasks, std::move(tasks));
  Job part = from;
  part.record.id = new_id;
  from.record.array->tasks = std::move(rest);
  if (const auto task = from.record.array_task())
    families_.at(from.record.array->array_id).by_task[*task] = from.record.id;
  return add(std::move(part));
}

Job* JobTable::find(JobId id) {
  if (const auto found = jobs_.find(id); found != jobs_.end()) return &found->second;
  std::optional<Job> woken = dormitory_.take(id);
  if (!woken) return nullptr;
  drowsy_.push_back(id);
  return &jobs_.emplace(id, *std::move(woken)).first->second;
}

std::size_t JobTable::rest() {
  const std::size_t before = jobs_.size();
  for (const JobId id : std::exchange(drowsy_, {})) {
    const auto found = jobs_.find(id);
    if (found != jobs_.end() && Dormitory::takes(found->second.record))
      dormitory_.put(std::move(jobs_.extract(found).mapped()));
  }
  return before - jobs_.size();
}

void JobTable::wake_all() {
  while (!asleep().empty()) find(asleep().begin()->first);
}

const Job* JobTable::find(JobId id) const { return const_cast<JobTable*>(this)->find(id); }

const JobTable::Family* JobTable::family(JobId array_id) const {
  const auto found = families_.find(array_id);
  return found == families_.end() ? nullptr : &found->second;
}

std::vector<JobId> JobTable::named_by(JobId id) const {
  if (const Family* array = family(id)) return {array->members.begin(), array->members.end()};
  return has(id) ? std::vector{id} : std::vector<JobId>{};
}

const Job* JobTable::find_task(JobId array_id, int task) const {
  const Family* array = family(array_id);
  if (array == nullptr) return nullptr;
  if (const auto single = array->by_task.find(task); single != array->by_task.end())
    return find(single->second);
  for (const std::set<JobId>* ids : {&array->waiting, &array->members}) {
    for (const JobId id : *ids) {
      if (find(id)->record.array->tasks.contains(task)) return find(id);
    }
  }
  return nullptr;
}

std::size_t JobTable::count_recordless_tasks() const {
  std::size_t tasks = 0;
  for (const auto& [array, family] : families_) {
    for (const JobId id : family.waiting) tasks += jobs_.at(id).record.array->tasks.size() - 1;
  }
  return tasks;
}

bool JobTable::has_namesake(const std::string& name,
                            const std::function<bool(const JobRecord&)>& test) const {
  const std::size_t hash = hash_of(name);
  for (auto next = by_name_.lower_bound({hash, 0}); next != by_name_.end() && next->first == hash; ++next) {
    const JobRecord& other = find(next->second)->record;
    if (other.request.name == name && test(other)) return true;
  }
  return false;
}

}  // namespace stoker
