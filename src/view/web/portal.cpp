#include "view/web/portal.h"

#include "base/encoding.h"
#include "slurm/job_ids.h"
#include "view/web/metrics.h"
#include "view/web/page.h"

namespace stoker::embedded {
extern const std::string_view page_css, plots_js, portal_css, portal_js, portal_svg, uplot_licence_txt,
    uplot_min_css, uplot_min_js;
}

namespace stoker::web {
namespace {

Response asset(std::string content, std::string_view type) {
  return {Status::Ok, std::move(content), type, {{"Cache-Control", "private, max-age=600"}}};
}

Response wrong_method(std::string_view allowed) {
  return {Status::MethodNotAllowed,
          fmt::format("This address takes {}.\n", allowed),
          kPlainText,
          {{"Allow", std::string{allowed}}}};
}

Response plain_refusal(Status status, const Error& error) {
  return {status, printable(error.message) + "\n", kPlainText};
}

std::optional<Action> action_named(std::string_view name) {
  if (name == "cancel") return Action::Cancel;
  if (name == "hold") return Action::Hold;
  if (name == "release") return Action::Release;
  return std::nullopt;
}

Response steer(const Visit& visit, const std::string& name, Action action) {
  const auto job = parse_job_selector(name);
  if (!job || job->step)
    return framed(visit, trouble_page(Status::NotFound, "No such job", {"there is no job " + name}));
  if (const Result<> done = visit.watch.act(action, *job); !done) {
    return framed(visit, trouble_page(is_link_failure(done.error()) ? Status::Unavailable : Status::Conflict,
                                      fmt::format("Could not {} job {}", visit.request.path.back(), name),
                                      done.error()));
  }
  return {Status::SeeOther, "", kPlainText, {{"Location", visit.address("jobs/" + url_encoded(name))}}};
}

Result<JobRecord> one_job(const Visit& visit, const std::string& name) {
  const Known<Jobs> known = visit.watch.jobs(name);
  if (!known.value) return known.trouble ? Failure{*known.trouble} : no_answer(kLongWait);
  if (known.value->empty()) return fail("there is no job {}", name);
  if (known.value->size() > 1) return fail("job {} is an array: name one of its tasks", name);
  if (!visit.watch.may_read(known.value->front())) return fail("job {} is another user's", name);
  return known.value->front();
}

Status status_of(const Error& error) {
  return is_link_failure(error) ? Status::Unavailable : Status::NotFound;
}

// Its end, or with `from` or `before` the part beside that offset.
Response log_part(const Visit& visit, const std::string& name) {
  const auto job = one_job(visit, name);
  if (!job) return plain_refusal(status_of(job.error()), job.error());
  const auto from = parse_number<std::int64_t>(visit.request.parameter("from"));
  const auto before = parse_number<std::int64_t>(visit.request.parameter("before"));
  const auto is_bad = [&](const std::string& key, auto offset) {
    return visit.request.query.contains(key) && offset < 0;
  };
  if (is_bad("from", from) || is_bad("before", before))
    return plain_refusal(Status::BadRequest, {"from and before are offsets in bytes"});
  const LogStream stream =
      visit.request.parameter("stream") == "error" ? LogStream::Error : LogStream::Output;
  auto window = visit.watch.log(*job, stream, [=](const LogSource& source) {
    return from ? log_from(source, *from) : before ? log_before(source, *before) : log_tail(source);
  });
  if (!window) return plain_refusal(status_of(window.error()), window.error());
  return {Status::Ok,
          std::move(window->text),
          kPlainText,
          {{"Log-Start", std::to_string(window->start)},
           {"Log-Next", std::to_string(window->next)},
           {"Log-Has-Earlier", window->has_earlier ? "yes" : "no"},
           {"Log-Changed-Since", window->may_be_anothers ? "yes" : "no"}}};
}

Response report_file(const Visit& visit, const std::string& name) {
  const auto job = one_job(visit, name);
  if (!job) return plain_refusal(status_of(job.error()), job.error());
  const Known<JobReport> report = visit.watch.report(*job);
  if (!report.value)
    return plain_refusal(Status::Unavailable, report.trouble.value_or(no_answer(kLongWait).error()));
  Response response{.body = report_as_html({report.value.get(), 1})};
  response.headers["Content-Disposition"] =
      fmt::format("attachment; filename=job-{}.html", url_encoded(format_job_id(*job)));
  return response;
}

}  // namespace

Response answer(const Request& request, std::string_view token, Watch& watch) {
  const Visit visit{request, token, watch};
  const Strings& path = request.path;
  const bool is_of_job = path.size() >= 2 && path[0] == "jobs";
  const std::string part = is_of_job && path.size() == 3 ? path[2] : "";
  if (const auto action = action_named(part))
    return request.method == "POST" ? steer(visit, path[1], *action) : wrong_method("POST");
  if (request.method != "GET" && request.method != "HEAD") return wrong_method("GET, HEAD");

  if (is_of_job && path.size() == 2) return framed(visit, job_page(visit, path[1]));
  if (part == "log") return log_part(visit, path[1]);
  if (part == "report") return report_file(visit, path[1]);
  const std::string name = join(path, "/");
  if (name.empty()) return framed(visit, nodes_page(visit));
  if (name == "queue") return framed(visit, queue_page(visit));
  if (name == "history") return framed(visit, history_page(visit));
  if (name == "usage") return framed(visit, usage_page(visit));
  if (name == "metrics") return {Status::Ok, metrics_text(watch), "text/plain; version=0.0.4; charset=utf-8"};
  if (name == "portal.svg") return asset(std::string{embedded::portal_svg}, "image/svg+xml");
  if (name == "portal.css") {
    return asset(fmt::format("{}\n{}{}", embedded::uplot_min_css, embedded::page_css, embedded::portal_css),
                 "text/css; charset=utf-8");
  }
  if (name == "portal.js") {
    return asset(fmt::format("/* uPlot\n{}*/\n{}\n{}{}", embedded::uplot_licence_txt, embedded::uplot_min_js,
                             embedded::plots_js, embedded::portal_js),
                 "text/javascript; charset=utf-8");
  }
  return framed(visit, trouble_page(Status::NotFound, "No such page", {"there is nothing at /" + name}));
}

}  // namespace stoker::web
