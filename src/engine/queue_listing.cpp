// The queue's jobs as they are shown, each waiting one with the scheduler's reason and expected start.
#include "engine/queue.h"
#include "wire/codec.h"

namespace stoker {
namespace {

constexpr std::size_t kUsualPackedBytes = 64;

}  // namespace

void take_wait(JobRecord& job, const Wait& wait) {
  job.reason = wait.reason;
  job.explanation = wait.explanation;
  job.expected_start = wait.start;
  job.expected_nodes = wait.nodes;
}

std::vector<JobRecord> Queue::copy_jobs(const ListQueue& query) const {
  std::vector<JobRecord> records;
  const auto add = [&](const JobRecord& record) {
    if (is_finished(record.state) && !query.with_finished) return;
    JobRecord& copy = records.emplace_back(record);
    if (!query.with_steps) copy.steps.clear();
  };
  if (query.ids.empty()) {
    for (const auto& [id, job] : table_.awake()) add(job.record);
    return records;
  }
  std::set<JobId> ids;
  for (const JobId named : query.ids)
    std::ranges::copy(table_.named_by(named), std::inserter(ids, ids.end()));
  for (const JobId id : ids) add(table_.find(id)->record);
  return records;
}

std::vector<JobRecord> Queue::list(const ListQueue& query, Time now) {
  std::vector<JobRecord> records = copy_jobs(query);
  if (query.ids.empty()) {
    const auto awake = std::ssize(records);
    records.reserve(records.size() + table_.asleep().size());
    for (const auto& [id, sleeper] : table_.asleep()) records.push_back(sleeper.record());
    std::ranges::inplace_merge(records, records.begin() + awake, {}, &JobRecord::id);
  }
  explain_waits(records, now);
  return records;
}

JobList Queue::list_packed(const ListQueue& query, Time now) {
  JobList list{copy_jobs(query)};
  if (lines_) lines_->settle(now);
  Explainers explainers;
  for (JobRecord& job : list.jobs) explain_wait(job, explainers, now);
  if (!query.ids.empty()) return list;

  std::unordered_map<const std::string*, std::size_t> numbers;
  list.packed.reserve(table_.asleep().size() * kUsualPackedBytes);
  PackedJob packed;
  JobRecord outline;  // with only what it takes to explain a wait
  for (const auto& [id, sleeper] : table_.asleep()) {
    const Particulars& own = sleeper.particulars;
    std::tie(outline.id, outline.priority, outline.reason, outline.limit) =
        std::tie(id, own.priority, own.reason, own.limit);
    outline.uid = sleeper.uid();
    outline.expected_start.reset();
    explain_wait(outline, explainers, now);
    if (outline.expected_start || outline.reason == Reason::BeginTime) {
      explain_wait(list.jobs.emplace_back(sleeper.record()), explainers, now);
      continue;
    }
    const auto [number, is_new] = numbers.try_emplace(&sleeper.form->first, list.forms.size());
    if (is_new) list.forms.push_back(sleeper.form->first);
    packed.form = number->second;
    Particulars& shown = packed.particulars = own;
    std::tie(shown.priority, shown.reason, shown.limit) =
        std::tie(outline.priority, outline.reason, outline.limit);
    encode(packed, list.packed);
  }
  return list;
}

void Queue::explain_wait(JobRecord& job, Explainers& explainers, Time now) {
  if (job.state != JobState::Pending) return;
  if (lines_) lines_->describe(job);
  if (job.reason == Reason::BeginTime) job.expected_start = job.request.begin;
  auto explainer = explainers.find(job.rehearsal);
  if (explainer == explainers.end())
    explainer = explainers.emplace(job.rehearsal, stage(job.rehearsal)->scheduler().explainer(now)).first;
  if (const Wait* wait = explainer->second(job.id)) take_wait(job, *wait);
}

void Queue::explain_waits(std::vector<JobRecord>& records, Time now) {
  if (lines_) lines_->settle(now);
  Explainers explainers;
  for (JobRecord& job : records) explain_wait(job, explainers, now);
}

}  // namespace stoker
