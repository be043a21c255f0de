#pragma once

#include <span>
#include <string>

#include "model/job_report.h"

namespace stoker {

// One page that needs nothing else. Several reports get a table, and a section each.
std::string report_as_html(std::span<const JobReport> reports);

// What that page has below a report's title, for a page that has data/page.css and data/plots.js.
struct ReportParts {
  std::string byline;
  std::string figures;  // and the advice
  std::string plots_and_tables;
};
// The plots together have about so many points.
ReportParts report_in_parts(const JobReport& report, std::size_t points);

namespace html {

// For an element's text or a quoted attribute.
std::string escaped(std::string_view text);
std::string element(std::string_view tag, std::string_view text);
// Only for the eye: give the figure as text too. The share may pass 1.
std::string bar(double share);

}  // namespace html
}  // namespace stoker
