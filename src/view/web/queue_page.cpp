#include "base/identity.h"
#include "model/sizes.h"
#include "report/facts.h"
#include "report/summary.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "view/web/page.h"

namespace stoker::web {
namespace {

constexpr int kUsualQueueRows = 100;
constexpr int kMostQueueRows = 2500;

// As scancel would take it.
std::string selector_of(const JobRecord& job) {
  if (!job.array || job.array_task()) return format_job_id(job);
  return fmt::format("{}_[{}]", job.named_id(), format_indices(job.array->tasks));
}

std::optional<Minutes> limit_of(const JobRecord& job) {
  return job.request.time_limit == kUnlimitedTime ? std::nullopt : job.request.time_limit;
}

Row queue_row(const Visit& visit, const JobRecord& job, std::initializer_list<std::string> own_cells_html) {
  Row row{selector_of(job),
          {job_link(visit, address_of(job), format_job_id(job)), escaped(job.request.name),
           escaped(user_name(job.uid)),
           escaped(job.rehearsal != 0 ? "rehearsal" : join(job.request.partitions, ","))}};
  row.cells_html.insert(row.cells_html.end(), own_cells_html);
  row.cells_html.push_back(steering_html(visit, row.key, {&job, 1}));
  return row;
}

Row running_row(const Visit& visit, const JobRecord& job, const RunFigures& figures) {
  const Tres held = totals(job.allocation);
  const auto limit = limit_of(job);
  const std::string time = job.state != JobState::Running
                               ? state_pill(job.state)
                               : human_duration(std::chrono::floor<Seconds>(job.elapsed(visit.now))) +
                                     (limit ? " <small>of " + human_duration(*limit) + "</small>" : "");
  return queue_row(
      visit, job,
      {escaped(fold_hostlist(node_names(job.allocation))),
       gpus_html(held.gpu_count(), held.shards, has_virtual_gpus(job)),
       figures.gpu_percent ? escaped(human_share(*figures.gpu_percent / 100))
                           : std::string{held.gpu_count() + held.shards > 0 ? kUnknownHtml : kNothingHtml},
       energy_html(figures.energy), time});
}

Row waiting_row(const Visit& visit, const JobRecord& job) {
  const auto limit = limit_of(job);
  return queue_row(visit, job,
                   {gpus_html(job.requested.gpu_count(), job.requested.shards, job.rehearsal != 0),
                    limit ? human_duration(*limit) : "none",
                    human_duration(std::chrono::floor<Seconds>(std::max(visit.now - job.submitted, 1000ms))),
                    prose_html(describe_wait(job, visit.now))});
}

std::string part_heading(std::string_view title, std::int64_t count) {
  return fmt::format("<h2 id={}-count>{} <small>{}</small></h2>\n", lower(title), title, grouped(count));
}

std::string empty_part(std::string_view title, const OverviewQuery& query) {
  return fmt::format("{}<p class=empty>No {}job is {}.</p>\n", part_heading(title, 0),
                     query.text.empty() && !query.owner ? "" : "such ", lower(title));
}

std::string the_rest(const Visit& visit, int shown, std::int64_t count) {
  if (count <= shown) return "";
  return fmt::format("<p class=quiet>The first {} of {}. {}</p>\n", grouped(shown), grouped(count),
                     shown < kMostQueueRows
                         ? link(visit.address_with({{"rows", std::to_string(5 * shown)}}), "Show more")
                         : "Search for the others.");
}

std::string running_html(const Visit& visit, const Known<Overview>& known, const OverviewQuery& query) {
  std::vector<const JobRecord*> jobs;
  for (const JobRecord& job : known.value->running) {
    if (job.uid == query.owner.value_or(job.uid) && job_matches(job, query.text)) jobs.push_back(&job);
  }
  const std::int64_t count = std::ssize(jobs);
  if (count == 0) return empty_part("Running", query);
  std::ranges::stable_partition(jobs, [&](const JobRecord* job) { return visit.watch.may_steer(*job); });
  jobs.resize(std::min<std::size_t>(count, query.most_waiting));
  std::map<JobId, RunFigures> figures;
  if (const auto running = visit.watch.running(known, kBriefWait).value) {
    for (const RunningJob& job : *running) figures[job.id] = job.run.figures.value_or(RunFigures{});
  }
  std::vector<Row> rows;
  for (const JobRecord* job : jobs) rows.push_back(running_row(visit, *job, figures[job->id]));
  return part_heading("Running", count) +
         listing("Running jobs",
                 {{"Job"},
                  {"Name", "name"},
                  {"User", "minor"},
                  {"Partition", "minor"},
                  {"Nodes", "minor name"},
                  {"GPUs", "number minor"},
                  {"GPU use", "number minor"},
                  {"Energy", "number minor"},
                  {"Time", "time-used"},
                  {"<span class=unseen>Actions</span>", "number"}},
                 rows) +
         the_rest(visit, query.most_waiting, count);
}

std::string waiting_html(const Visit& visit, const Overview& overview, const OverviewQuery& query) {
  std::vector<Row> rows;
  for (const JobRecord& job : overview.waiting) rows.push_back(waiting_row(visit, job));
  if (rows.empty()) return empty_part("Waiting", query);
  return part_heading("Waiting", overview.waiting_count) +
         listing("Waiting jobs",
                 {{"Job"},
                  {"Name", "name"},
                  {"User", "minor"},
                  {"Partition", "minor"},
                  {"GPUs", "number minor"},
                  {"Limit", "number minor"},
                  {"Waited", "number minor"},
                  {"Why", "text"},
                  {"<span class=unseen>Actions</span>", "number"}},
                 rows) +
         the_rest(visit, query.most_waiting, overview.waiting_count);
}

}  // namespace

Page queue_page(const Visit& visit) {
  const OverviewQuery query{
      visit.number("rows", kUsualQueueRows, kMostQueueRows), visit.request.parameter("q"),
      visit.request.parameter("whose") == "mine" ? std::optional{visit.watch.own_uid()} : std::nullopt};
  const Known<Overview> known = visit.watch.overview(query);
  Page page{"Queue",
            "<div class=heading id=heading><h1>Queue</h1>" +
                search_form(visit, "Job, name, user, account or partition",
                            choice_field(visit, "whose", "All users", {"Mine"})) +
                "</div>\n" + caveat(known, visit.now),
            3s};
  if (known.value) page.body += running_html(visit, known, query) + waiting_html(visit, *known.value, query);
  return page;
}

}  // namespace stoker::web
