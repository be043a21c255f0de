#include "report/plots.h"

#include <gmock/gmock.h>

#include <cmath>

#include "report/html.h"
#include "report/png.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
using Point = Trace::Point;

constexpr std::int64_t kGiB = 1024 * kBytesPerMiB;

Trace trace_of(const std::function<double(double)>& value, double from = 10, double to = 1000) {
  Trace trace{4096};
  for (double seconds = from; seconds <= to; seconds += 10) trace.add(seconds, value(seconds));
  return trace;
}

Trace steady(double value, double from = 10, double to = 1000) {
  return trace_of([=](double) { return value; }, from, to);
}

// 1000 s on nodes that sample at times of their own.
JobReport job_of(int nodes, int gpus_each) {
  JobReport report;
  report.id = 7;
  report.label = "7";
  report.state = JobState::Completed;
  report.started = Time{};
  report.elapsed = 1000s;
  report.memory_requested_bytes = 16 * kGiB * nodes;
  for (int i = 0; i < nodes; ++i) {
    const double first = 10 - i % 7;
    NodeReport& node = report.nodes.emplace_back();
    node.name = fmt::format("n{}", i);
    node.cpus = 8;
    node.memory_requested_bytes = 16 * kGiB;
    node.busy_cpus = steady(3, first);
    node.memory = steady(5 * kGiB, first);
    node.reading = steady(10 * kBytesPerMiB, first);
    for (int number = 0; number < gpus_each; ++number) {
      GpuReport& gpu = report.gpus.emplace_back();
      gpu.node = node.name;
      gpu.number = number;
      gpu.memory_bytes = 80 * kGiB;
      gpu.utilization = steady(90, first);
      gpu.memory = steady(30 * kGiB, first);
    }
  }
  return report;
}

Plot plot_of(const JobReport& report, std::string_view title, std::size_t most_points = 4096) {
  for (const Plot& plot : plots_of(report, most_points).plots)
    if (plot.title == title) return plot;
  throw std::out_of_range{fmt::format("no plot of {}", title)};
}

Strings titles_of(const JobReport& report) {
  Strings titles;
  for (const Plot& plot : plots_of(report, 100).plots) titles.push_back(plot.title);
  return titles;
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  return (text.size() - replace_all(text, part, "").size()) / part.size();
}

TEST(Plots, LeaveOutWhatWasNotMeasuredAndVirtualGpus) {
  JobReport report = job_of(1, 1);
  EXPECT_THAT(titles_of(report),
              ElementsAre("GPU utilisation", "GPU memory", "Busy CPUs", "Memory", "Disk I/O"));
  report.gpus[0].is_virtual = true;
  EXPECT_THAT(titles_of(report), ElementsAre("Busy CPUs", "Memory", "Disk I/O"));
}

TEST(Plots, AGpuKeepsItsColourWhereAnotherHasNoLine) {
  JobReport report = job_of(1, 2);
  report.gpus[1].power = steady(300);
  const Plot busy = plot_of(report, "GPU utilisation");
  EXPECT_NE(busy.series.at(0).colour, busy.series.at(1).colour);
  EXPECT_THAT(plot_of(report, "GPU power").series,
              ElementsAre(Field(&Series::colour, busy.series[1].colour)));
}

TEST(Plots, ManyGpusBecomeTheirMeanAndRangeAndTheOddOnes) {
  JobReport report = job_of(8, 8);
  report.gpus[43].utilization = steady(20);
  report.gpus[2].utilization = steady(96);
  const Plot plot = plot_of(report, "GPU utilisation");
  ASSERT_THAT(plot.series, ElementsAre(Field(&Series::name, "Mean and range of 64 GPUs"),
                                       Field(&Series::name, "n0 GPU 2 (busiest)"),
                                       Field(&Series::name, "n5 GPU 3 (least busy)")));
  ASSERT_EQ(plot.series[0].stretches.size(), 1);
  EXPECT_THAT(plot.series[0].stretches[0].at(50),
              AllOf(Field(&Point::mean, DoubleNear((62 * 90 + 20 + 96) / 64.0, 1e-6)), Field(&Point::low, 20),
                    Field(&Point::high, 96)));
  EXPECT_EQ(plot_of(report, "GPU memory").series.at(2).name, "n5 GPU 3 (least busy)");
}

TEST(Plots, DiskTrafficAddsUpOverNodesThatSampleAtDifferentTimes) {
  JobReport report = job_of(3, 0);
  report.nodes[2].reading = steady(10 * kBytesPerMiB, 5, 500);
  const Plot plot = plot_of(report, "Disk I/O of all nodes");
  EXPECT_EQ(plot.axis.unit, "MiB/s");
  EXPECT_DOUBLE_EQ(plot.series.at(0).stretches.at(0).at(20).mean, 30 * kBytesPerMiB);
  EXPECT_DOUBLE_EQ(plot.series.at(0).stretches.at(0).at(80).mean, 20 * kBytesPerMiB);
}

TEST(Plots, MergingKeepsABriefPeak) {
  JobReport report = job_of(1, 0);
  report.nodes[0].busy_cpus = trace_of([](double seconds) { return seconds == 550 ? 7 : 2; });
  const Stretch points = plot_of(report, "Busy CPUs", 10).series.at(0).stretches.at(0);
  EXPECT_EQ(points.size(), 10);
  EXPECT_THAT(points, Contains(AllOf(Field(&Point::mean, DoubleNear(2.5, 1e-6)), Field(&Point::high, 7))));
  EXPECT_THAT(points, Each(Field(&Point::low, 2)));
  EXPECT_THAT(plots_of(report, 10).caption, HasSubstr("shading"));
  EXPECT_THAT(plots_of(report, 100).caption, IsEmpty());
}

TEST(Plots, ALineBreaksWhereReadingsAreMissingAndNotWhereTheySlowDown) {
  JobReport report = job_of(1, 1);
  Trace& power = report.gpus[0].power = Trace{4096};
  for (int seconds = 1; seconds <= 1000; seconds += seconds < 60 ? 1 : 30)
    if (seconds < 300 || seconds > 600) power.add(seconds, 200);
  for (const std::size_t most_points : {4096, 20}) {
    const std::vector<Stretch> stretches = plot_of(report, "GPU power", most_points).series.at(0).stretches;
    ASSERT_EQ(stretches.size(), 2);
    EXPECT_LT(stretches[0].back().seconds, 300);
    EXPECT_GT(stretches[1].front().seconds, 600);
  }
}

TEST(Plots, ACeilingIsDrawnUnlessItWouldFlattenTheData) {
  JobReport report = job_of(1, 0);
  Plot plot = plot_of(report, "Memory");
  EXPECT_EQ(plot.ceiling->label, "requested: 16 GiB");
  EXPECT_EQ(plot.ceiling->value, 16 * kGiB);
  EXPECT_THAT(plot.axis.ticks(), ElementsAre(0, 5, 10, 15, 20));

  report.nodes[0].memory = steady(50 * kBytesPerMiB);
  plot = plot_of(report, "Memory");
  EXPECT_EQ(plot.ceiling->label, "requested: 16 GiB (off the scale)");
  EXPECT_EQ(plot.ceiling->value, std::nullopt);
  EXPECT_EQ(plot.axis.unit, "MiB");
}

TEST(Plots, UnequalCeilingsSaySo) {
  JobReport report = job_of(2, 0);
  report.nodes[1].cpus = 12;
  EXPECT_EQ(plot_of(report, "Busy CPUs").ceiling->label, "allocated: up to 12 per node");
}

TEST(Plots, TimeCoversASampleLaterThanTheElapsedTime) {
  JobReport report = job_of(1, 0);
  report.elapsed = 0s;
  const Axis time = plots_of(report, 100).time;
  EXPECT_DOUBLE_EQ(time.end * time.unit_size, 1000);
}

TEST(Plots, TimeIsInTheUnitThatSuitsIt) {
  EXPECT_THAT(time_axis(100).ticks(), ElementsAre(0, 15, 30, 45, 60, 75, 90));
  EXPECT_EQ(time_axis(100).unit, "s");
  EXPECT_EQ(time_axis(900).unit, "min");
  EXPECT_THAT(time_axis(86400).ticks(), ElementsAre(0, 6, 12, 18, 24));
  EXPECT_EQ(time_axis(7 * 86400).unit, "d");
}

TEST(Plots, EveryAxisHasAReadableNumberOfTicks) {
  for (double size = 0.001; size < 1e8; size *= 1.07) {
    const Axis values = value_axis(size, "W");
    EXPECT_GE(values.end, size * (1 - 1e-9));
    EXPECT_DOUBLE_EQ(values.ticks().back(), values.end);
    EXPECT_THAT(values.ticks().size(), AllOf(testing::Ge(4), testing::Le(7))) << size;
    EXPECT_THAT(time_axis(size).ticks().size(), AllOf(testing::Ge(4), testing::Le(10))) << size;
  }
}

TEST(Plots, BothFormsCopeWithNoSampleAndWithOne) {
  JobReport report;
  report.state = JobState::Pending;
  EXPECT_THAT(report_as_html({&report, 1}), AllOf(HasSubstr("has not run"), Not(HasSubstr("class=plots"))));
  EXPECT_THAT(report_as_png(report), StartsWith("\x89PNG"));

  report.started = Time{};
  report.nodes.emplace_back().busy_cpus = steady(0, 0, 0);
  EXPECT_THAT(report_as_html({&report, 1}), HasSubstr(R"("sparse":true,"stretches":[[[0,0]]])"));
  EXPECT_THAT(report_as_png(report), StartsWith("\x89PNG"));
}

TEST(Page, UsersTextStaysText) {
  const std::string hostile = "</script><!--<x>\"\\\xff";
  JobReport report = job_of(2, 1);
  report.label = report.name = report.user = report.account = hostile;
  report.nodes[0].name = report.gpus[0].node = report.gpus[0].model = hostile;
  report.notes = {hostile};
  report.advice = {{hostile, hostile, {hostile}}};
  for (const std::size_t count : {1, 2}) {
    const std::string page = report_as_html(std::vector(count, report));
    EXPECT_EQ(occurrences(page, "</script>"), occurrences(page, "<script"));
    for (const char* raw : {"<!--", "<x>", "\xff"}) EXPECT_EQ(occurrences(page, raw), 0) << raw;
    EXPECT_THAT(page, HasSubstr(R"(<pre>&lt;/script&gt;&lt;!--&lt;x&gt;&quot;\\xff</pre>)"));
    EXPECT_THAT(page, HasSubstr(R"("name":"\u003c/script>\u003c!--\u003cx>\"\\\\xff")"));
  }
}

TEST(Page, ALargeArrayListsEveryTaskAndKeepsRoomForTheFailedOnes) {
  JobReport task = job_of(1, 2);
  for (GpuReport& gpu : task.gpus)
    gpu.power = trace_of([](double t) { return 300 + 99 * std::sin(t); }, 0, 5000);
  std::vector<JobReport> tasks(1000, task);
  tasks[900].state = JobState::Failed;
  const std::string page = report_as_html(tasks);
  EXPECT_EQ(occurrences(page, "<td><span class=\"state"), 1000);
  EXPECT_EQ(occurrences(page, "<details id="), 100);
  EXPECT_EQ(occurrences(page, "<details id=job-900>"), 1);
  EXPECT_LT(page.size(), 5'000'000);
}

}  // namespace
}  // namespace stoker
