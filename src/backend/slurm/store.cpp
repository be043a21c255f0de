#include "backend/slurm/store.h"

#include <sys/stat.h>

#include "backend/backend.h"
#include "base/files.h"
#include "engine/home.h"
#include "slurm/config_syntax.h"
#include "wire/codec.h"

namespace stoker {
namespace {

std::optional<JobRecord> load(const std::string& path) {
  const auto bytes = read_file(path);
  return bytes ? decode<JobRecord>(*bytes) : std::nullopt;
}

Result<> store(const std::string& path, const JobRecord& job) {
  TRY(make_folders(folder_of(path)));
  return replace_file(path, encoded(job));
}

// From the file, since asking the controller would cost every command a query.
std::string cluster_name() {
  const auto read = [](const std::string& path) { return read_file(path); };
  for (const ConfigLine& line :
       read_config(find_slurm_conf().value_or(""), read).value_or(std::vector<ConfigLine>{})) {
    if (const ConfigSetting* name = find_setting(line, "ClusterName"))
      return replace_all(lower(name->value), "/", "_");
  }
  return "cluster";
}

}  // namespace

SlurmStore SlurmStore::locate() {
  return SlurmStore{fmt::format("{}/slurm.{}", folder_of(Home::own().state), cluster_name())};
}

std::string SlurmStore::folder_of_run(const JobRecord& job) const {
  return path(job.named_id(), fmt::format("{}-{}", job.id, unix_seconds(job.submitted)));
}

std::string SlurmStore::recorder_log(const JobRecord& job) const {
  return path(job.named_id(), fmt::format("{}.log", job.id));
}

Result<> SlurmStore::note_submitted(const JobRecord& job) const {
  return store(path(job.id, "submitted"), job);
}
std::optional<JobRecord> SlurmStore::submitted(JobId id) const { return load(path(id, "submitted")); }

Result<> SlurmStore::keep_script(JobId id, std::string_view text) const {
  return replace_file(path(id, "script"), text, 0600);
}
Result<std::string> SlurmStore::script(JobId id) const { return read_file(path(id, "script")); }

Result<> SlurmStore::save(const JobRecord& run) const { return store(folder_of_run(run) + "/job", run); }
std::optional<JobRecord> SlurmStore::saved(const JobRecord& run) const {
  return load(folder_of_run(run) + "/job");
}

std::vector<JobRecord> SlurmStore::runs(JobId id) const {
  std::vector<JobRecord> runs;
  for (const std::string& name : list_folder(path(id, ""))) {
    if (auto run = contains(name, '-') ? load(path(id, name + "/job")) : std::nullopt)
      runs.push_back(*std::move(run));
  }
  std::ranges::sort(runs, {}, [](const JobRecord& run) { return std::pair{run.submitted, run.id}; });
  return runs;
}

std::vector<JobId> SlurmStore::ids_since(Time time) const {
  std::vector<JobId> ids;
  for (const std::string& name : list_folder(folder_)) {
    const auto id = parse_number<JobId>(name);
    const auto is_recent = [&](std::string_view file) {
      struct stat status {};
      return stat(path(*id, file).c_str(), &status) == 0 && status.st_mtime >= unix_seconds(time);
    };
    if (id && (is_recent("") || is_recent("news"))) ids.push_back(*id);
  }
  std::ranges::sort(ids);
  return ids;
}

void SlurmStore::announce(const JobRecord& job) const {
  if (const auto news = open_log(path(job.named_id(), "news"), false))
    std::ignore = write_all(news->get(), ".");
}

// Opened, since NFS would answer a mere stat from its cache.
std::int64_t SlurmStore::news_count(JobId id) const {
  const auto news = open_file(path(id, "news"), O_RDONLY);
  return news ? lseek(news->get(), 0, SEEK_END) : 0;
}

}  // namespace stoker
