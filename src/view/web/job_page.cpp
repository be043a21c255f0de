// A job's report, with its diagnosis and its log; or an array's tasks.
#include "base/encoding.h"
#include "base/identity.h"
#include "explain/log/log_line.h"
#include "model/sizes.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/log_names.h"
#include "slurm/names.h"
#include "view/web/page.h"

namespace stoker::web {
namespace {

using explain::Verdict;

constexpr std::size_t kPlotPoints = 20'000;
constexpr std::size_t kMostTaskRows = 200;
constexpr std::size_t kMostRelatedQuotes = 4;
constexpr std::size_t kLongestQuote = 400;

std::string quote_html(const explain::Quote& quote) {
  return fmt::format("<div class=quote><small>{}:{}</small>{}</div>", escaped(quote.file), quote.line,
                     element("pre", explain::shortened(quote.text, kLongestQuote)));
}

std::pair<std::string_view, std::string_view> title_and_tone(Verdict verdict) {
  switch (verdict) {
    case Verdict::Healthy: return {"Nothing is amiss", "good"};
    case Verdict::Doubtful: return {"A doubt", "wait"};
    case Verdict::Waiting: return {"Why it waits", "wait"};
    case Verdict::Stuck: return {"Why it will not start", "bad"};
    case Verdict::Hung: return {"Why it hangs", "bad"};
    case Verdict::Failed:
    case Verdict::Unexplained: break;
  }
  return {"What went wrong", "bad"};
}

std::string diagnosis_html(const explain::Diagnosis& diagnosis) {
  std::string body = "<p>" + prose_html(diagnosis.cause) + "</p>";
  if (diagnosis.evidence) body += quote_html(*diagnosis.evidence);
  Strings place;
  if (diagnosis.rank) place.push_back(fmt::format("rank {}", *diagnosis.rank));
  if (!diagnosis.node.empty()) place.push_back("node " + diagnosis.node);
  if (!place.empty()) body += note("On " + join(place, ", ") + ".");
  if (!diagnosis.fix.empty()) body += "<p><b>Fix:</b> " + prose_html(diagnosis.fix) + "</p>";
  for (const std::string& detail : diagnosis.details) body += "<p class=quiet>" + prose_html(detail) + "</p>";
  for (const auto& quote :
       std::span{diagnosis.related}.first(std::min(diagnosis.related.size(), kMostRelatedQuotes)))
    body += quote_html(quote);
  Strings folded;
  for (const explain::Consequence& one : diagnosis.consequences)
    folded.push_back(fmt::format("{} ({})", one.what, counted(one.lines, "line")));
  if (!folded.empty()) body += note("What followed from it: " + join(folded, ", ") + ".");
  const auto [title, tone] = title_and_tone(diagnosis.verdict);
  return fmt::format("<section id=diagnosis class=\"diagnosis {}\"><h2>{}</h2>{}</section>\n", tone, title,
                     body);
}

// data/portal.js fills it.
std::string log_html(const Visit& visit, const JobRecord& job) {
  if (!job.started || !job.request.is_batch) return "";
  const LogPaths paths = log_paths(job);
  const auto pane = [&](std::string_view stream, std::string_view title, const std::string& path) {
    const std::string source =
        visit.address("jobs/" + url_encoded(address_of(job)) + "/log", {{"stream", std::string{stream}}});
    return fmt::format(
        "<section class=log id={0} data-key={0}-{1} data-source=\"{2}\"{3}><h2>{4} <small>{5}</small></h2>"
        "<div class=lines data-own role=region tabindex=0 "
        "aria-label=\"{4}\"><noscript>{6}</noscript></div></section>\n",
        stream, job.restarts, escaped(source), is_finished(job.state) ? "" : " data-grows", title,
        escaped(path), link(source, "Its end, as plain text"));
  };
  if (paths.error == paths.output) return pane("output", "Log", paths.output);
  return pane("output", "Output", paths.output) + pane("error", "Errors", paths.error);
}

std::string request_html(const Visit& visit, const JobRecord& job) {
  const JobRequest& request = job.request;
  const Tres size = job.started ? totals(job.allocation) : job.requested;
  Strings asked{counted(size.nodes, "node"), counted(size.cpus, "CPU")};
  if (size.memory > 0) asked.push_back(human_memory(size.memory));
  for (const GpuCount& gpus : size.gpus) asked.push_back(counted(gpus.count, trim(gpus.type + " GPU")));
  if (size.shards > 0) asked.push_back(counted(size.shards, "GPU shard"));
  const Minutes limit = request.time_limit.value_or(kUnlimitedTime);
  const std::pair<std::string_view, std::string> facts[] = {
      {"Resources", join(asked, ", ")},
      {"Time limit", limit == kUnlimitedTime ? "none" : human_duration(limit)},
      {"Partition", join(request.partitions, ", ")},
      {"QOS", request.qos},
      {"Depends on", format_dependency_option(request.dependencies)},
      {"Submitted", moment_html(job.submitted, visit.now)},
      {"Folder", request.work_dir},
      {"Command", request.submit_line.empty() ? request.command : request.submit_line},
      {"Comment", request.comment}};
  std::string list;
  for (const auto& [label, text] : facts) {
    if (!text.empty())
      list += element("dt", label) + element("dd", explain::shortened(text, 4 * kLongestQuote));
  }
  return "<section id=request><h2>Request</h2><dl class=request>" + list + "</dl></section>\n";
}

std::string tasks_html(const Visit& visit, const Jobs& jobs) {
  std::map<JobState, std::int64_t> counts;
  std::vector<const JobRecord*> shown;
  for (const JobRecord& job : jobs) {
    counts[job.state] += job.array ? static_cast<std::int64_t>(job.array->tasks.size()) : 1;
    shown.push_back(&job);
  }
  // Those that did not complete are the ones that people look for.
  const auto end = shown.begin() + static_cast<std::ptrdiff_t>(std::min(shown.size(), kMostTaskRows));
  std::ranges::partial_sort(shown, end, {}, [](const JobRecord* job) {
    return std::pair{job->state == JobState::Completed,
                     job->array && !job->array->tasks.empty() ? job->array->tasks.front() : 0};
  });
  shown.erase(end, shown.end());
  std::vector<Row> rows;
  for (const JobRecord* job : shown) {
    const std::string label = format_job_id(*job);
    rows.push_back({label,
                    {job_link(visit, address_of(*job), label), state_pill(job->state),
                     job->started ? human_duration(job->elapsed(visit.now)) : std::string{kNothingHtml},
                     escaped(fold_hostlist(node_names(job->allocation)))}});
  }
  std::string summary;
  for (const auto& [state, count] : counts)
    summary += fmt::format("<span>{} {}</span>", grouped(count), state_pill(state));
  return "<h2>Tasks</h2><p class=key>" + summary + "</p>\n" +
         listing("Tasks", {{"Task"}, {"State"}, {"Time"}, {"Nodes", "name"}}, rows) +
         (jobs.size() > rows.size()
              ? note(
                    fmt::format("The first {} are listed. The history has all that have ended.", rows.size()))
              : "");
}

}  // namespace

Page job_page(const Visit& visit, const std::string& name) {
  const Known<Jobs> known = visit.watch.jobs(name);
  if (!known.value) return {"Job " + name, element("h1", "Job " + name) + caveat(known, visit.now), 3s};
  const Jobs& jobs = *known.value;
  if (jobs.empty())
    return trouble_page(Status::NotFound, "No such job",
                        {"there is no job " + name, "The queue and the history list them."});
  const JobRecord& job = jobs.front();
  const bool is_array = jobs.size() > 1 || (job.array && !job.array_task());
  const bool is_over = std::ranges::all_of(jobs, is_finished, &JobRecord::state);
  const bool may_read = visit.watch.may_read(job);
  const bool may_examine =
      may_read || std::ranges::none_of(jobs, [](const JobRecord& one) { return one.started.has_value(); });
  // It is made while the report is.
  if (may_examine) visit.watch.diagnosis(name, known.value, 0ms);

  const std::string label = is_array ? name : format_job_id(job);
  Page page{fmt::format("{} {} ({})", is_array ? "Array" : "Job", label, job.request.name)};
  const bool has_report = !is_array && may_read && job.started;
  const Known<JobReport> report = has_report ? visit.watch.report(job) : Known<JobReport>{};
  ReportParts parts{note("user " + user_name(job.uid) +
                         (job.request.account.empty() ? "" : " · account " + job.request.account))};
  if (report.value) parts = report_in_parts(*report.value, kPlotPoints);
  if (has_report) parts.figures = caveat(report, visit.now) + parts.figures;
  if (!may_read)
    parts.figures = note("It is another user's job, so its log and its recording are not shown.");
  const auto diagnosis =
      may_examine ? visit.watch.diagnosis(name, known.value, kBriefWait) : Known<explain::Diagnosis>{};
  const bool is_examining = may_examine && !diagnosis.value && !diagnosis.trouble;

  const std::string download = report.value ? link(visit.address("jobs/" + url_encoded(name) + "/report"),
                                                   "Save the report", "class=button data-key=save")
                                            : "";
  page.body = fmt::format("<div class=heading id=heading><h1>{} {}</h1>{}{}</div>\n", escaped(page.title),
                          is_array ? "" : state_pill(job.state), download, steering_html(visit, label, jobs));
  page.body += parts.byline + caveat(known, visit.now);
  page.body +=
      diagnosis.value     ? diagnosis_html(*diagnosis.value)
      : diagnosis.trouble ? trouble_html(*diagnosis.trouble)
      : is_examining
          ? "<section id=diagnosis class=\"diagnosis unfinished\"><h2>Examining the job…</h2></section>\n"
          : "";
  page.body += "<div id=figures>" + parts.figures + "</div>\n";
  page.body += is_array ? tasks_html(visit, jobs) : may_read ? log_html(visit, job) : "";
  page.body += "<div id=report>" + parts.plots_and_tables + "</div>\n" + request_html(visit, job);

  const bool lacks_report = has_report && (!report.value || report.value->state != job.state);
  if (is_examining) {
    page.refresh = 500ms;
  } else if (!is_over || lacks_report || known.trouble || diagnosis.trouble) {
    page.refresh = 2s;
  }
  return page;
}

}  // namespace stoker::web
