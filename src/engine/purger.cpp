#include "engine/purger.h"

#include <sys/stat.h>

#include "base/console.h"
#include "base/files.h"
#include "base/process.h"
#include "engine/cluster_source.h"

namespace stoker {
namespace {

constexpr Minutes kBetweenPurges{60};
constexpr Millis kBetweenPortions{5};

// Of the folder and the files in it.
Time last_change_in(const std::string& folder) {
  Strings names = list_folder(folder);
  names.emplace_back(".");
  Time last;
  for (const std::string& name : names) {
    struct stat status {};
    if (lstat(resolve(folder, name).c_str(), &status) == 0)
      last = std::max(last, Time{Seconds{status.st_mtime}});
  }
  return last;
}

}  // namespace

void Purger::start_over() {
  purge_.reset();
  due_ = Steady::now();
}

void Purger::work() {
  if (Steady::now() < due_) return;
  if (!purge_) begin_round();
  const auto has_more =
      purge_ ? ledger_.purge_some(*purge_, [&](JobId id) { return queue_.has_use_for(id); }) : false;
  if (!has_more) remark("warning: old jobs were not purged: {}", has_more.error().message);
  if (!has_more.value_or(false)) purge_.reset();
  due_ = Steady::now() + (purge_ ? kBetweenPortions : kBetweenPurges);
}

void Purger::begin_round() {
  // A file that does not load has been reported with the cluster, and deletes nothing.
  const Retention retention = load_retention(home_.config).value_or(Retention{});
  const Time now = wall_clock();
  if (retention.jobs) purge_ = {.before = now - *retention.jobs};
  if (!retention.recordings) return;
  std::ignore = fork_child([&] {
    arrange_descriptors({-1, -1, -1});
    remove_recordings(now - *retention.recordings);
    return 0;
  });
}

void Purger::remove_recordings(Time before) const {
  const std::string folder = folder_of(home_.recording(0, 0));
  for (const std::string& name : list_folder(folder)) {
    const auto job = parse_number<JobId>(cut(name, '.').before);
    const std::string path = resolve(folder, name);
    if (job && queue_.jobs().find(*job) == nullptr && last_change_in(path) < before) remove_tree(path);
  }
}

}  // namespace stoker
