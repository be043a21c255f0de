#include "model/overview.h"

#include "base/identity.h"

namespace stoker {

bool job_matches(const JobRecord& job, std::string_view text) {
  if (text.empty()) return true;
  const auto task = job.array_task();
  const std::string known = lower(
      fmt::format("{}{} {} {} {} {}", job.named_id(), task ? fmt::format("_{}", *task) : "", job.request.name,
                  user_name(job.uid), job.request.account, join(job.request.partitions, " ")));
  return std::ranges::all_of(words(lower(text)),
                             [&](const std::string& word) { return known.find(word) != std::string::npos; });
}

std::size_t choose_waiting(std::vector<const JobRecord*>& waiting, const OverviewQuery& query) {
  std::erase_if(waiting, [&](const JobRecord* job) {
    return job->uid != query.owner.value_or(job->uid) || !job_matches(*job, query.text);
  });
  const std::size_t matching = waiting.size();
  const std::size_t chosen = std::min<std::size_t>(matching, std::max(query.most_waiting, 0));
  std::ranges::partial_sort(waiting, waiting.begin() + static_cast<std::ptrdiff_t>(chosen), {},
                            [](const JobRecord* job) {
                              return std::pair{-job->priority, job->id};
                            });
  waiting.resize(chosen);
  return matching;
}

}  // namespace stoker
