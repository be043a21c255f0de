// What the pages are made of. A parameter named `html` or `body` is markup, and any other is text.
#pragma once

#include "report/html.h"
#include "view/web/http/message.h"
#include "view/web/watch.h"

namespace stoker::web {

using html::element;
using html::escaped;

struct Visit {
  const Request& request;
  std::string_view token;
  Watch& watch;
  Time now = wall_clock();

  // With the token. `path` is already encoded.
  std::string address(std::string_view path, const Fields& query = {}) const;
  // Of this page. An empty value removes a parameter.
  std::string address_with(const Fields& changes) const;
  // A parameter that is a number, within those limits.
  int number(const std::string& name, int least, int most) const;
};

struct Page {
  std::string title;
  std::string body;
  std::optional<Millis> refresh;  // after which the browser asks for it again
  Status status = Status::Ok;
};

Page nodes_page(const Visit& visit);
Page queue_page(const Visit& visit);
Page history_page(const Visit& visit);
Page usage_page(const Visit& visit);
Page job_page(const Visit& visit, const std::string& name);
Page trouble_page(Status status, std::string_view title, const Error& error);

Response framed(const Visit& visit, const Page& page);

inline constexpr std::string_view kUnknownHtml = "<span class=unknown>unknown</span>";
inline constexpr std::string_view kNothingHtml = "<span class=unknown>–</span>";

std::string link(std::string_view address, std::string_view text, std::string_view attributes = "");
std::string job_link(const Visit& visit, std::string_view job_address, std::string_view label);
std::string note(std::string_view text);
// What is between backquotes is set as code.
std::string prose_html(std::string_view text);
std::string trouble_html(const Error& error);
// A large figure, for a <div class=tiles>.
std::string tile(std::string_view label, std::string_view figure_html, std::string_view remark_html);
std::string state_pill(JobState state);
// 12,345.
std::string grouped(std::int64_t number);
std::string moment_html(Time time, Time now);
std::string gpus_html(int whole, int shards, bool are_virtual);
std::string energy_html(const Energy& energy);
std::string search_form(const Visit& visit, std::string_view hint, std::string_view more_html = "");
// For that form. The parameter is empty, or one of `others` in lower case.
std::string choice_field(const Visit& visit, const std::string& parameter, std::string_view any,
                         const Strings& others);

// What is amiss with an answer, if anything: an error, that it is old, or that there is none yet.
std::string caveat(bool has_value, Time time, const std::optional<Error>& trouble, Time now);
template <class T>
std::string caveat(const Known<T>& known, Time now) {
  return caveat(known.value != nullptr, known.time, known.trouble, now);
}
std::string caveat(const HistoryState& state);

struct Column {
  std::string_view heading;
  std::string_view classes;  // "number", "text" that may wrap, "name" that may be cut, "minor" on a phone
};
struct Row {
  std::string key;  // by which a refresh knows it
  Strings cells_html;
};
std::string listing(std::string_view name, std::initializer_list<Column> columns, std::span<const Row> rows);

// Buttons for what can be done to jobs that `name` selects.
std::string steering_html(const Visit& visit, const std::string& name, std::span<const JobRecord> jobs);
bool is_held(const JobRecord& job);

}  // namespace stoker::web
