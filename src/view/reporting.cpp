#include "view/reporting.h"

#include "base/files.h"
#include "meter/recording_file.h"
#include "report/advice.h"
#include "report/assemble.h"
#include "slurm/answers/job_description.h"
#include "slurm/job_ids.h"
#include "view/live_job.h"

namespace stoker {
namespace {

struct NodeFile {
  Digest digest;
  std::optional<Error> fault;  // what came before it stands
};

// `next_piece` gives nothing at the end.
NodeFile read_node(const std::function<Result<std::string>()>& next_piece, Detail detail) {
  NodeFile file{Digest{static_cast<std::size_t>(detail)}};
  RecordingReader reader;
  const auto read = [&]() -> Result<> {
    for (std::string piece; !(piece = TRY(next_piece())).empty();)
      TRY(reader.feed(piece, [&](const RecordingEntry& entry) { file.digest.add(entry); }));
    return {};
  }();
  if (!read) file.fault = read.error();
  return file;
}

}  // namespace

JobReport conclude(JobReport report, const Strings& faults, const Grid& grid) {
  report.notes.insert(report.notes.begin(), faults.begin(), faults.end());
  report.carbon = grid.carbon_of(report.energy_by_time);
  report.advice = advice_for(report);
  return report;
}

std::string describe_fault(std::string_view file, const Error& fault) {
  return fmt::format("The recording of {} cannot be read to its end: {}.", file, fault.message);
}

JobReport report_on(Backend& backend, const JobRecord& job, const Grid& grid, Detail detail) {
  LiveJob live{detail};
  live.follow(backend, job);
  return live.report(grid);
}

Result<JobReport> report_on_recording(const std::string& path, const Grid& grid, Detail detail) {
  if (const auto text = read_file(path, 0); text && !text->starts_with("stoker recording")) {
    if (auto job = answers::read_job_description(*text, wall_clock())) {
      if (job->site) job->site->recorder_trouble = "this is only what scontrol printed";
      return conclude(assemble(*job, {}, wall_clock()), {}, grid);
    }
  }
  Strings files;
  for (const std::string& name : list_folder(path)) {
    if (name.ends_with(kRecordingSuffix)) files.push_back(resolve(path, name));
  }
  if (!is_folder(path)) files = {path};
  if (files.empty()) {
    TRY(open_file(path, O_RDONLY));
    return fail("{} holds no recording: no file in it ends in {}", path, kRecordingSuffix)
        .advise("Name the folder that was given to `stoker record --output`.");
  }
  std::vector<NodeFindings> nodes;
  Strings faults;
  std::optional<Error> first_fault;
  for (const std::string& name : files) {
    const Fd fd = TRY(open_file(name, O_RDONLY));
    const NodeFile file = read_node(
        [&]() -> Result<std::string> {
          std::string piece;
          if (read_some(fd.get(), piece) < 0) return fail_errno("cannot read it");
          return piece;
        },
        detail);
    if (!file.digest.empty()) nodes.push_back(file.digest.findings());
    if (!file.fault) continue;
    faults.push_back(describe_fault(base_name(name), *file.fault));
    if (!first_fault) first_fault = Failure{*file.fault}.within(name).error();
  }
  if (nodes.empty() && first_fault) return Failure{*first_fault};
  std::ranges::stable_sort(nodes, {}, [](const NodeFindings& found) { return found.node.name; });
  return conclude(assemble(path, std::move(nodes)), faults, grid);
}

}  // namespace stoker
