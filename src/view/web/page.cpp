#include "view/web/page.h"

#include <array>

#include "base/encoding.h"
#include "base/version.h"
#include "report/facts.h"
#include "slurm/names.h"

namespace stoker::web {
namespace {

struct Section {
  std::string_view path;
  std::string_view name;
};
constexpr auto kSections =
    std::to_array<Section>({{"", "Nodes"}, {"queue", "Queue"}, {"history", "History"}, {"usage", "Usage"}});

constexpr std::string_view kFrame = R"(<!DOCTYPE html>
<html lang=en>
<head>
<meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel=icon href="/portal.svg?token={token}">
<link rel=stylesheet href="/portal.css?token={token}">
<script defer src="/portal.js?token={token}"></script>
</head>
<body>
<a class=skip href=#main>Skip to the content</a>
<header><span class=brand><img alt="" src="/portal.svg?token={token}"><b>stoker</b><span>{cluster}</span></span>
<nav aria-label=Pages>{sections}</nav></header>
<div id=alert role=alert></div>
<main id=main tabindex=-1{refresh}>
{body}</main>
<footer class=quiet>stoker {version} · Times are in {zone} · {metrics}</footer>
<form id=steer method=post></form>
<dialog id=confirm aria-labelledby=question><form method=dialog><p id=question></p>
<button class=button autofocus>Keep it</button> <button class="button danger" value=yes>Cancel the job</button></form></dialog>
</body>
</html>
)";

std::string sentence(std::string_view text) {
  return upper(text.substr(0, 1)) + std::string{text.substr(text.empty() ? 0 : 1)} +
         (text.ends_with('.') ? "" : ".");
}

}  // namespace

std::string Visit::address(std::string_view path, const Fields& query) const {
  std::string text = fmt::format("/{}?token={}", path, token);
  for (const auto& [name, value] : query) {
    if (name != "token" && !value.empty())
      text += fmt::format("&{}={}", url_encoded(name), url_encoded(value));
  }
  return text;
}

std::string Visit::address_with(const Fields& changes) const {
  Fields query = changes;
  query.insert(request.query.begin(), request.query.end());
  Strings segments;
  for (const std::string& segment : request.path) segments.push_back(url_encoded(segment));
  return address(join(segments, "/"), query);
}

int Visit::number(const std::string& name, int least, int most) const {
  return std::clamp(parse_number(request.parameter(name)).value_or(least), least, most);
}

Page trouble_page(Status status, std::string_view title, const Error& error) {
  return {std::string{title}, element("h1", title) + trouble_html(error), std::nullopt, status};
}

Response framed(const Visit& visit, const Page& page) {
  const std::string here = visit.request.path.empty() ? "" : visit.request.path.front();
  std::string sections;
  for (const auto& [path, name] : kSections)
    sections += link(visit.address(path), name, path == here ? "aria-current=page" : "");
  const std::string cluster = visit.watch.cluster_name();
  return {
      page.status,
      fmt::format(
          kFrame, fmt::arg("title", escaped(page.title + " · " + (cluster.empty() ? "stoker" : cluster))),
          fmt::arg("token", visit.token), fmt::arg("cluster", cluster == "stoker" ? "" : escaped(cluster)),
          fmt::arg("sections", sections),
          fmt::arg("refresh", page.refresh ? fmt::format(" data-refresh={}", page.refresh->count()) : ""),
          fmt::arg("body", page.body), fmt::arg("version", version()),
          fmt::arg("zone", escaped(format_local(visit.now, "%Z"))),
          fmt::arg("metrics", link(visit.address("metrics"), "Metrics")))};
}

std::string link(std::string_view address, std::string_view text, std::string_view attributes) {
  return fmt::format("<a href=\"{}\"{}{}>{}</a>", escaped(address), attributes.empty() ? "" : " ", attributes,
                     escaped(text));
}

std::string job_link(const Visit& visit, std::string_view job_address, std::string_view label) {
  // The tasks of a sparse array can fill a page.
  constexpr std::size_t kLongestLabel = 24;
  return link(
      visit.address("jobs/" + url_encoded(job_address)),
      label.size() > kLongestLabel ? fmt::format("{:.{}}…", label, kLongestLabel) : std::string{label});
}

std::string note(std::string_view text) { return "<p class=quiet>" + escaped(text) + "</p>\n"; }

std::string prose_html(std::string_view text) {
  const auto pieces = split(text, '`');
  if (pieces.size() % 2 == 0) return escaped(text);
  std::string prose;
  for (std::size_t i = 0; i < pieces.size(); ++i)
    prose += i % 2 == 1 ? element("code", pieces[i]) : escaped(pieces[i]);
  return prose;
}

std::string trouble_html(const Error& error) {
  return fmt::format("<p class=trouble>{} {}</p>\n", escaped(sentence(error.message)),
                     prose_html(replace_all(error.advice, "\n", " ")));
}

std::string tile(std::string_view label, std::string_view figure_html, std::string_view remark_html) {
  return fmt::format(
      "<div class=tile><span class=label>{}</span><b>{}</b><span class=remark>{}</span></div>\n",
      escaped(label), figure_html, remark_html);
}

std::string state_pill(JobState state) {
  const std::string_view tone = state == JobState::Completed                                  ? "good"
                                : state == JobState::Pending || state == JobState::Suspended  ? "wait"
                                : state == JobState::Cancelled || state >= JobState::Requeued ? "off"
                                : is_finished(state)                                          ? "bad"
                                                                                              : "open";
  return fmt::format("<span class=\"state {}\">{}</span>", tone, state_name(state));
}

std::string grouped(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto place = std::ssize(digits) - 3; place > (number < 0 ? 1 : 0); place -= 3)
    digits.insert(place, ",");
  return digits;
}

std::string moment_html(Time time, Time now) {
  constexpr std::chrono::days kHalfAYear{180};
  return format_local(time, abs(now - time) < kHalfAYear ? "%-d %b %R" : "%-d %b %Y");
}

std::string gpus_html(int whole, int shards, bool are_virtual) {
  if (whole + shards == 0) return std::string{kNothingHtml};
  return (whole > 0 ? grouped(whole) : counted(shards, "shard")) +
         (are_virtual ? " <small>virtual</small>" : "");
}

std::string energy_html(const Energy& energy) {
  if (!energy.is_known()) return std::string{kUnknownHtml};
  // Never in joules, so that a column's figures can be compared.
  const std::string amount = human_energy(energy.joules, 3600);
  return fmt::format("<span title={}>{}{}</span>", basis_name(energy.basis),
                     energy.basis == Basis::Estimated && !amount.starts_with('<') ? "≈ " : "",
                     escaped(amount));
}

std::string search_form(const Visit& visit, std::string_view hint, std::string_view more_html) {
  return fmt::format(
      "<form id=search role=search><input type=hidden name=token value=\"{0}\">"
      "<input type=search name=q value=\"{1}\" placeholder=\"{2}\" aria-label=\"{2}\" aria-keyshortcuts=/ "
      "autocomplete=off>{3}<noscript><button class=button>Search</button></noscript></form>\n",
      visit.token, escaped(visit.request.parameter("q")), escaped(hint), more_html);
}

std::string choice_field(const Visit& visit, const std::string& parameter, std::string_view any,
                         const Strings& others) {
  std::string options = fmt::format("<option value=\"\">{}</option>", any);
  for (const std::string& name : others) {
    options += fmt::format("<option value={}{}>{}</option>", lower(name),
                           lower(name) == visit.request.parameter(parameter) ? " selected" : "", name);
  }
  return fmt::format("<select name={0} aria-label={0}>{1}</select>", parameter, options);
}

std::string caveat(bool has_value, Time time, const std::optional<Error>& trouble, Time now) {
  constexpr Seconds kOld{60};
  const std::string age = has_value && (trouble || now - time > kOld)
                              ? note("This is as of " + moment_html(time, now) + ".")
                              : "";
  if (trouble) return trouble_html(*trouble) + age;
  return has_value ? age : "<p class=\"quiet unfinished\">Waiting for the cluster to answer…</p>\n";
}

std::string caveat(const HistoryState& state) {
  if (state.trouble) return trouble_html(*state.trouble);
  if (state.is_whole()) return "";
  return fmt::format(
      "<p class=\"quiet unfinished\">{}</p>\n",
      state.is_listed
          ? fmt::format("Reading recordings: {} to go…", grouped(std::int64_t(state.unread)))
          : fmt::format("Reading the history: {} jobs so far…", grouped(std::int64_t(state.runs))));
}

std::string listing(std::string_view name, std::initializer_list<Column> columns, std::span<const Row> rows) {
  const auto cell = [](std::string_view tag, const Column& column, std::string_view content) {
    return column.classes.empty() ? fmt::format("<{0}>{1}</{0}>", tag, content)
                                  : fmt::format("<{0} class=\"{1}\">{2}</{0}>", tag, column.classes, content);
  };
  // It scrolls by itself on a narrow screen, and so must take the keyboard's focus.
  std::string table = fmt::format(
      "<div class=\"table listing\" id={} role=region tabindex=0 aria-label=\"{}\"><table><thead><tr>",
      replace_all(lower(name), " ", "-"), name);
  for (const Column& column : columns) table += cell("th", column, column.heading);
  table += "</tr></thead><tbody>";
  for (const Row& row : rows) {
    table += fmt::format("<tr data-key=\"{}\">", escaped(row.key));
    for (std::size_t i = 0; i < row.cells_html.size(); ++i)
      table += cell("td", columns.begin()[i], row.cells_html[i]);
    table += "</tr>";
  }
  return table + "</tbody></table></div>\n";
}

bool is_held(const JobRecord& job) {
  // A real Slurm also says "launch failed requeued held", and the like.
  return job.state == JobState::Pending && lower(reason_name(job)).find("held") != std::string::npos;
}

std::string steering_html(const Visit& visit, const std::string& name, std::span<const JobRecord> jobs) {
  const JobRecord& first = jobs.front();
  if (!visit.watch.may_steer(first)) return "";
  const auto button = [&](std::string_view action, std::string_view more) {
    return fmt::format("<button form=steer formaction=\"{}\" aria-label=\"{} job {}\" {}>{}</button>",
                       escaped(visit.address(fmt::format("jobs/{}/{}", url_encoded(name), lower(action)))),
                       action, escaped(name), more, action);
  };
  const auto waits_freely = [](const JobRecord& job) {
    return job.state == JobState::Pending && !is_held(job);
  };
  std::string buttons;
  if (std::ranges::any_of(jobs, waits_freely)) buttons += button("Hold", "class=button");
  if (std::ranges::any_of(jobs, is_held)) buttons += button("Release", "class=button");
  if (!std::ranges::all_of(jobs, is_finished, &JobRecord::state)) {
    buttons += button(
        "Cancel",
        fmt::format(R"html(class="button danger" data-key=cancel data-question="Cancel job {} ({})?")html",
                    escaped(name), escaped(first.request.name)));
  }
  return "<span class=steering>" + buttons + "</span>";
}

}  // namespace stoker::web
