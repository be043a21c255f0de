#include "model/sizes.h"
#include "report/facts.h"
#include "view/web/page.h"

namespace stoker::web {
namespace {

constexpr int kRunsPerPage = 50;

bool ended_as(JobState state, std::string_view outcome) {
  if (outcome == "completed") return state == JobState::Completed;
  if (outcome == "cancelled") return state == JobState::Cancelled;
  if (outcome == "failed")
    return state != JobState::Completed && state != JobState::Cancelled && state != JobState::Requeued &&
           state != JobState::Unknown;
  return true;
}

Row history_row(const Visit& visit, const Run& run) {
  const RunFigures figures = run.figures.value_or(RunFigures{});
  const std::string missing{run.started ? kUnknownHtml : kNothingHtml};
  return {fmt::format("{} {}", run.label, unix_seconds(run.ended)),
          {job_link(visit, run.address, run.label), escaped(run.name), state_pill(run.state),
           escaped(run.user), run.account.empty() ? std::string{kNothingHtml} : escaped(run.account),
           moment_html(run.ended, visit.now), run.started ? human_duration(run.elapsed) : missing,
           gpus_html(run.gpus, run.shards, run.is_virtual),
           figures.gpu_percent ? escaped(human_share(*figures.gpu_percent / 100))
           : run.has_gpu()     ? missing
                               : std::string{kNothingHtml},
           run.started ? energy_html(figures.energy) : missing,
           figures.grams ? escaped(human_mass(*figures.grams)) : missing}};
}

std::string pager(const Visit& visit, int number, int shown, std::int64_t found) {
  const std::int64_t first = std::int64_t{number - 1} * kRunsPerPage;
  const auto turn = [&](int to, std::string_view text) {
    return link(visit.address_with({{"page", to > 1 ? std::to_string(to) : ""}}), text, "class=button");
  };
  return fmt::format(
      "<nav class=pager aria-label=\"More jobs\"><span class=quiet>{} of {}</span>{}{}</nav>\n",
      shown > 0 ? grouped(first + 1) + "–" + grouped(first + shown) : "None", grouped(found),
      number > 1 ? turn(number - 1, "Newer") : "", first + shown < found ? turn(number + 1, "Older") : "");
}

}  // namespace

Page history_page(const Visit& visit) {
  const Strings wanted = words(lower(visit.request.parameter("q")));
  const std::string outcome = visit.request.parameter("outcome");
  const int number = visit.number("page", 1, History::kMostRuns);
  std::int64_t found = 0;
  std::vector<Row> rows;
  const HistoryState state = visit.watch.history().each([&](const Run& run) {
    const auto is_there = [&](const std::string& word) {
      return run.searched.find(word) != std::string::npos;
    };
    if (ended_as(run.state, outcome) && std::ranges::all_of(wanted, is_there) &&
        found++ / kRunsPerPage == number - 1)
      rows.push_back(history_row(visit, run));
    return true;
  });

  Page page{
      "History",
      "<div class=heading id=heading><h1>History</h1>" +
          search_form(visit, "Job, name, user, account or state",
                      choice_field(visit, "outcome", "Any outcome", {"Completed", "Failed", "Cancelled"})) +
          "</div>\n" + caveat(state),
      state.is_whole() || state.trouble ? 10s : 1s};
  if (!rows.empty()) {
    page.body += listing("Finished jobs",
                         {{"Job"},
                          {"Name", "name"},
                          {"State"},
                          {"User", "minor"},
                          {"Account", "minor name"},
                          {"Ended"},
                          {"Time", "number minor"},
                          {"GPUs", "number minor"},
                          {"GPU use", "number minor"},
                          {"Energy", "number minor"},
                          {"CO₂e", "number minor"}},
                         rows);
  }
  if (found > 0) {
    page.body += pager(visit, number, static_cast<int>(rows.size()), found);
  } else if (state.is_listed) {
    page.body += state.runs == 0 ? "<p class=empty>No job has finished yet.</p>\n"
                                 : "<p class=empty>No job matches.</p>\n";
  }
  if (state.is_own_only) page.body += note("On Slurm, these are your own jobs of the last year.");
  if (state.is_cut_short)
    page.body +=
        "<p class=quiet>" + prose_html("Older jobs are left out. `stoker sacct` lists them.") + "</p>\n";
  return page;
}

}  // namespace stoker::web
