#include <sys/stat.h>

#include <array>
#include <map>
#include <set>
#include <variant>

#include "base/console.h"
#include "base/files.h"
#include "cli/verbs.h"
#include "engine/home.h"
#include "report/emissions_csv.h"
#include "report/html.h"
#include "report/png.h"
#include "report/report_json.h"
#include "report/screen.h"
#include "slurm/job_ids.h"
#include "slurm/quantities.h"
#include "view/named_jobs.h"
#include "view/reporting.h"

namespace stoker {
namespace {

constexpr auto kReportFlags = std::to_array<Flag>({
    {"since", 0, "WHEN", "every job that has run since then: 2026-01-31, today, 7d, 12h"},
    {"by", 0, "account|user", "how to group a table's totals (account)"},
    {"json", 0, "", "print JSON"},
    {"csv", 0, "FILE", "add rows to FILE, in the columns of CodeCarbon's emissions.csv"},
    {"html", 0, "FILE", "write a page with plots to zoom in"},
    {"png", 0, "FILE", "write a picture of one job's plots"},
    kCountryFlag,
    kIntensityFlag,
    kPueFlag,
    kOnFlag,
});
constexpr auto kProfilePlotFlags = std::to_array<Flag>({kOnFlag});

// Past this many, a page's jobs get coarser plots.
constexpr std::size_t kMostDetailedJobs = 8;

Result<Time> start_of(const std::string& text) {
  static constexpr auto kUnits =
      std::to_array<std::pair<char, Minutes>>({{'m', 1min}, {'h', 1h}, {'d', 24h}, {'w', 168h}});
  for (const auto& [letter, unit] : kUnits) {
    const auto count =
        text.ends_with(letter) ? parse_number<std::uint16_t>(text.substr(0, text.size() - 1)) : std::nullopt;
    if (count) return wall_clock() - *count * unit;
  }
  if (const auto time = parse_date(text, wall_clock(), Tense::Past)) return *time;
  return misuse("--since={} is not a time", text)
      .advise("Write it as 2026-01-31, 2026-01-31T09:00, today, 7d or 12h.");
}

// Which back end is asked only when a job is named: a file needs none.
class Subjects {
 public:
  explicit Subjects(const CommandLine& line) : line_(line) {}

  Result<> gather() {
    if (const auto since = line_.value("since")) {
      if (!line_.operands.empty()) return misuse("give either --since or jobs, not both");
      const Time start = TRY(start_of(*since));
      add(TRY(TRY(backend())->runs_since(start)));
    } else if (line_.operands.empty()) {
      TRY(add_latest());
    }
    for (const std::string& operand : line_.operands) TRY(add_named(operand));
    return {};
  }

  Result<std::vector<JobReport>> reports(const Grid& grid, Detail detail) {
    std::vector<JobReport> reports;
    for (const auto& subject : subjects_) {
      const auto* job = std::get_if<JobRecord>(&subject);
      reports.push_back(job != nullptr
                            ? report_on(*backend_, *job, grid, detail)
                            : TRY(report_on_recording(std::get<std::string>(subject), grid, detail)));
      if (job != nullptr) reports.back().budgets = budgets_of(*job);
    }
    return reports;
  }

  std::size_t size() const { return subjects_.size(); }

 private:
  Result<Backend*> backend() {
    if (!backend_) backend_ = TRY(open_backend(line_.value("on")));
    return backend_.get();
  }

  // Asks once for all the jobs that are charged alike. An engine from before there were budgets has none.
  const std::vector<Budget>& budgets_of(const JobRecord& job) {
    const JobRequest& request = job.request;
    const auto [found, is_new] =
        budgets_.try_emplace({job.uid, job.rehearsal != 0, request.account, request.qos, request.partitions});
    if (is_new) found->second = backend_->budgets(job).value_or(std::vector<Budget>{});
    return found->second;
  }

  // What is named twice must not count twice.
  void add(std::vector<JobRecord> jobs) {
    for (JobRecord& job : jobs) {
      if (seen_.insert(fmt::format("{}.{}", format_job_id(job), job.restarts)).second)
        subjects_.emplace_back(std::move(job));
    }
  }

  Result<> add_latest() {
    const std::vector<JobRecord> jobs = TRY(TRY(backend())->recent(1));
    if (jobs.empty())
      return fail("there is no job to report on yet").advise("`stoker run SCRIPT` starts one.");
    add({std::ranges::max(jobs, {}, [](const JobRecord& job) { return std::pair{job.started, job.id}; })});
    return {};
  }

  Result<> add_named(const std::string& name) {
    if (!parse_job_selector(name)) {
      const auto path = real_path(name);
      if (!path)
        return fail("{} is neither a job id nor a recording", name)
            .advise("`stoker jobs --all` lists the jobs.");
      if (seen_.insert(*path).second) subjects_.emplace_back(name);
      return {};
    }
    auto jobs = backend().and_then([&](Backend* opened) { return named_jobs(*opened, name); });
    if (!jobs && is_folder(name))
      return Failure{jobs.error()}.advise("For the folder of that name, write ./{}", name);
    add(TRY(std::move(jobs)));
    return {};
  }

  const CommandLine& line_;
  std::unique_ptr<Backend> backend_;
  std::vector<std::variant<JobRecord, std::string>> subjects_;
  std::set<std::string> seen_;
  std::map<std::tuple<uid_t, bool, std::string, std::string, Strings>, std::vector<Budget>> budgets_;
};

Result<> save(const std::string& path, std::string_view content) {
  if (path == "-") {
    print_text(content);
    return {};
  }
  TRY(write_file(path, content));
  remark("wrote {}", path);
  return {};
}

// CodeCarbon keeps all its runs in one file, which may well be this one.
Result<> save_csv(const std::string& path, const std::string& csv) {
  struct stat file {};
  if (path == "-" || stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0)
    return save(path, csv);
  const auto merged = merge_emissions(TRY(read_file(path)), csv);
  if (!merged)
    return fail("{}:1: these are not the columns of CodeCarbon 3.3, so no row was added", path)
        .advise("Name another file, or remove that one.");
  TRY(replace_file(TRY(real_path(path)), *merged, file.st_mode & ALLPERMS));
  remark("added to {}", path);
  return {};
}

Result<int> report(const CommandLine& line, Arguments) {
  const std::string by = lower(line.value("by").value_or("account"));
  if (by != "account" && by != "user") return misuse("--by={} is neither account nor user", by);
  const int on_stdout =
      (line.has("json") ? 1 : 0) + static_cast<int>(std::ranges::count(
                                       std::array{line.value("csv"), line.value("html"), line.value("png")},
                                       std::optional<std::string>{"-"}));
  if (on_stdout > 1) return misuse("only one form of the report can go to standard output");
  const Grid grid = TRY(Grid::locate(Home::locate().config, line));
  Subjects subjects{line};
  TRY(subjects.gather());
  if (line.has("png") && subjects.size() != 1) {
    return misuse("--png draws one job, and this names {}", subjects.size())
        .advise("Use --html, or profile_plot for a picture of each.");
  }
  const bool is_table = subjects.size() != 1 || line.has("since") || line.has("by");
  const bool has_plots = line.has("html") || line.has("png");
  const Detail detail = has_plots && subjects.size() <= kMostDetailedJobs ? Detail::Plots
                        : has_plots || !is_table                          ? Detail::Sparklines
                                                                          : Detail::Figures;
  const std::vector<JobReport> reports = TRY(subjects.reports(grid, detail));

  if (line.has("json")) print_text(reports_as_json(reports));
  if (on_stdout == 0 && reports.empty()) remark("no job has run since then");
  if (on_stdout == 0 && !reports.empty()) {
    print_text(is_table ? reports_as_table(reports, by == "user" ? &JobReport::user : &JobReport::account)
                        : report_as_text(reports.front(), Look::of(STDOUT_FILENO)));
  }
  if (const auto path = line.value("csv")) TRY(save_csv(*path, emissions_csv(reports)));
  if (const auto path = line.value("html")) TRY(save(*path, report_as_html(reports)));
  if (const auto path = line.value("png")) TRY(save(*path, report_as_png(reports.front())));
  return 0;
}

Result<int> profile_plot(const CommandLine& line, Arguments) {
  if (line.operands.empty()) return misuse("name a job").advise("For example: {}", kProfilePlotVerb.example);
  const Grid grid = TRY(Grid::locate(Home::locate().config, line));
  const std::unique_ptr<Backend> backend = TRY(open_backend(line.value("on")));
  for (const std::string& name : line.operands) {
    const std::vector<JobRecord> jobs = TRY(named_jobs(*backend, name));
    if (std::ranges::none_of(jobs, [](const JobRecord& job) { return job.started.has_value(); }))
      return fail("job {} has not started, so there is nothing to plot", name);
    for (const JobRecord& job : jobs) {
      if (!job.started) continue;
      TRY(save(
          fmt::format("{}_profile.png", jobs.size() == 1 && parse_number(name) ? name : format_job_id(job)),
          report_as_png(report_on(*backend, job, grid, Detail::Plots))));
    }
  }
  return 0;
}

}  // namespace

constexpr Verb kReportVerb{
    "report",
    "[OPTIONS] [JOB or RECORDING...]",
    "Show what jobs used: CPUs, memory, GPUs, energy and carbon, and what to ask for next time.\n"
    "With nothing named, the latest job. Several give a table with totals. A FILE of - is standard output.",
    "stoker report 12 --html report.html",
    kReportFlags,
    report};

constexpr Verb kProfilePlotVerb{
    "profile_plot",    "[OPTIONS] JOB...", "Write JOB_profile.png, as `stoker report --png` would.",
    "profile_plot 12", kProfilePlotFlags,  profile_plot};

}  // namespace stoker
