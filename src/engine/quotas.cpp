#include "engine/quotas.h"

#include "model/sizes.h"
#include "wire/codec.h"

namespace stoker {
namespace {

// A record is copied into everybody's listings, so its size counts for more.
constexpr std::size_t kWeightOfRecord = 8;

Failure no_room() { return fail("Unable to create job record, try again"); }

}  // namespace

Result<> Quotas::check(uid_t user, std::size_t free_places) {
  Tab& tab = tabs_[user];
  if (tab.unfinished.size() >= free_places || tab.bytes >= kMostBytes) {
    std::erase_if(tab.unfinished, [&](JobId id) {
      return !table_.asleep().contains(id) && (!table_.has(id) || is_finished(table_.find(id)->record.state));
    });
    std::erase_if(tab.held, [&](const auto& entry) { return !table_.has(entry.first); });
    tab.bytes = 0;
    for (const auto& [id, bytes] : tab.held) tab.bytes += bytes;
  }
  if (tab.unfinished.size() >= free_places) {
    return no_room().advise(
        "You have {} in the queue, and the {} that are left of MaxJobCount are for others. An array counts "
        "as one job.",
        counted(std::ssize(tab.unfinished), "job"), counted(static_cast<std::int64_t>(free_places), "place"));
  }
  if (tab.bytes < kMostBytes) return {};
  return no_room().advise(
      "Your jobs' scripts and environments fill the {} that each user has. An array counts them once.",
      human_bytes(kMostBytes));
}

void Quotas::note(const Job& job) {
  std::size_t bytes = kWeightOfRecord * encoded(job.record).size();
  for (const auto& blob : job.belongings) bytes += blob ? blob->bytes.size() : 0;
  Tab& tab = tabs_[job.record.uid];
  tab.unfinished.push_back(job.record.id);
  tab.held.emplace_back(job.record.id, bytes);
  tab.bytes += bytes;
}

}  // namespace stoker
