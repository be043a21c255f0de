#include "report/png.h"

#include "base/arithmetic.h"
#include "base/encoding.h"
#include "base/version.h"
#include "report/canvas.h"
#include "report/facts.h"
#include "report/plots.h"

namespace stoker {
namespace {

using Align = Canvas::Align;

// Across a page's 17 cm this is 300 dots an inch, and the smallest type has 6 points.
constexpr int kWidth = 2000;
constexpr double kMargin = 56;
constexpr double kInnerWidth = kWidth - 2 * kMargin;
constexpr double kGutter = 56;
constexpr double kLineHeight = 38;
constexpr double kHeadingHeight = 112;
constexpr double kValueAxisWidth = 104;
constexpr double kFrameHeight = 270;
constexpr double kPanelGap = 70;  // below a frame, with room for its ticks
constexpr double kKeyWidth = 28;  // of a legend's stroke and the space after it
constexpr double kDashedKeyWidth = 44;
// A point for every few pixels: more would hide the band behind the line.
constexpr std::size_t kMostPoints = 300;

constexpr Ink kBlack{0x1B1F24};
constexpr Ink kGrey{0x57606A};
constexpr Ink kGrid{0xE3E6EA};
constexpr Ink kBar{0x0072B2};
constexpr Ink kFullBar{0xD55E00};
constexpr Lettering kTitle{42, kBlack, true};
constexpr Lettering kPanelTitle{28, kBlack, true};
constexpr Lettering kPlain{25, kBlack};
constexpr Lettering kQuiet{25, kGrey};

// Anybody's text, cut short with an ellipsis if it must be.
std::string fitted(std::string_view raw, const Lettering& lettering, double width) {
  constexpr std::size_t kMoreThanFits = 1000;
  std::string text = printable(raw.substr(0, kMoreThanFits));
  if (width_of(text, lettering) <= width) return text;
  std::string shortened;
  for (std::size_t end = 0; end < text.size(); ++end) {
    if (continues_character(text[end])) continue;
    std::string longer = text.substr(0, end) + "…";
    if (width_of(longer, lettering) > width) break;
    shortened = std::move(longer);
  }
  return shortened;
}

Strings set_in_lines(std::string_view text, const Lettering& lettering, double width) {
  Strings lines;
  for (const std::string& raw : words(text)) {
    const std::string word = fitted(raw, lettering, width);
    if (!lines.empty() && width_of(lines.back() + " " + word, lettering) <= width) {
      lines.back() += " " + word;
    } else {
      lines.push_back(word);
    }
  }
  return lines;
}

// A strip across the picture. All are measured before the first is drawn.
struct Strip {
  double height = 0;
  std::function<void(Canvas&, double top)> draw = [](Canvas&, double) {};
};

Strip heading_of(const JobReport& report) {
  Strings details{std::string{state_of(report)}, ending_of(report)};
  if (!report.user.empty()) details.push_back("user " + report.user);
  if (report.started) details.push_back("started " + format_local(*report.started, "%F %R %Z"));
  std::erase(details, "");
  return {kHeadingHeight, [&report, details](Canvas& canvas, double top) {
            canvas.text({kMargin, top + 34}, fitted(title_of(report), kTitle, kInnerWidth), kTitle);
            canvas.text({kMargin, top + 78}, fitted(join(details, "  ·  "), kQuiet, kInnerWidth), kQuiet);
          }};
}

void add_facts(std::vector<Strip>& strips, const std::vector<Fact>& facts) {
  constexpr double kBarWidth = 180;
  constexpr double kSpace = 28;
  double bar_left = kMargin;
  for (const Fact& fact : facts)
    bar_left = std::max(bar_left, kMargin + width_of(fact.label, kQuiet) + kSpace);
  const bool has_bars = std::ranges::any_of(facts, [](const Fact& fact) { return fact.share.has_value(); });
  const double text_left = bar_left + (has_bars ? kBarWidth + kSpace : 0);

  for (const Fact& fact : facts) {
    const Strings lines = set_in_lines(fact.text, kPlain, kWidth - kMargin - text_left);
    const auto draw = [=](Canvas& canvas, double top) {
      canvas.text({kMargin, top + 24}, fact.label, kQuiet);
      if (fact.share) {
        canvas.rectangle({bar_left, top + 7}, kBarWidth, 16, kGrid);
        canvas.rectangle({bar_left, top + 7}, kBarWidth * std::clamp(*fact.share, 0.0, 1.0), 16,
                         *fact.share > 1 ? kFullBar : kBar);
      }
      for (std::size_t i = 0; i < lines.size(); ++i)
        canvas.text({text_left, top + 24 + i * kLineHeight}, lines[i], kPlain);
    };
    strips.push_back({lines.size() * kLineHeight, draw});
  }
}

void draw_dashes(Canvas& canvas, Pixel from, double width) {
  constexpr int kDash = 12;
  constexpr int kPeriod = 20;
  for (int x = 0; x < width; x += kPeriod)
    canvas.rectangle({from.x + x, from.y - 1}, std::min<double>(kDash, width - x), 2, kGrey);
}

// One plot, in a column of the picture.
class Panel {
 public:
  Panel(const Plot& plot, const Axis& time, double left, double width)
      : plot_(plot), time_(time), left_(left + kValueAxisWidth), width_(width - kValueAxisWidth) {}

  // A column says once what its colours mean, and again only when that changes.
  void add_legend_unless_as_in(const Plot* above) {
    if (above && std::ranges::equal(plot_.series, above->series, {}, &Series::name, &Series::name)) return;
    double pitch = 0;
    for (const Series& series : plot_.series) {
      legend_.push_back({{}, fitted(series.name, kPlain, width_ - kKeyWidth), {series.colour.on_light}});
      pitch = std::max(pitch, 2 * kKeyWidth + width_of(legend_.back().name, kPlain));
    }
    // Rows of equal length.
    const std::int64_t count = std::ssize(legend_);
    const std::int64_t room = std::max(1, static_cast<int>((width_ + kKeyWidth) / pitch));
    const std::int64_t columns = divide_up(count, divide_up(count, room));
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t row = i / columns;
      legend_[i].at = {i % columns * pitch, row * kLineHeight};
    }
  }

  double head_height() const { return 52 + (legend_.empty() ? 0 : legend_.back().at.y + kLineHeight); }

  void draw(Canvas& canvas, double top, double frame_top, bool is_last) const {
    const double bottom = frame_top + kFrameHeight;
    draw_head(canvas, top);
    draw_axes(canvas, bottom);
    if (is_last)
      canvas.text({left_ + width_ / 2, bottom + 76}, fmt::format("Time since the start ({})", time_.unit),
                  kQuiet, Align::Centre);
    for (const Series& series : plot_.series)
      if (series.has_band()) draw_band(canvas, series, bottom);
    if (plot_.ceiling && plot_.ceiling->value)
      draw_dashes(canvas, place(0, *plot_.ceiling->value, bottom), width_);
    for (auto series = plot_.series.rbegin(); series != plot_.series.rend(); ++series)
      draw_line(canvas, *series, bottom);
  }

 private:
  struct Key {
    Pixel at;
    std::string name;
    Ink ink;
  };

  Pixel place(double seconds, double value, double bottom) const {
    const auto share = [](double amount, const Axis& axis) {
      return std::clamp(amount / axis.unit_size / axis.end, 0.0, 1.0);
    };
    return {left_ + width_ * share(seconds, time_), bottom - kFrameHeight * share(value, plot_.axis)};
  }

  void draw_head(Canvas& canvas, double top) const {
    canvas.text({left_, top + 26}, plot_.title, kPanelTitle);
    if (plot_.ceiling) {
      const double right = left_ + width_;
      const std::string label =
          fitted(plot_.ceiling->label, kQuiet, width_ - width_of(plot_.title, kPanelTitle) - kKeyWidth);
      canvas.text({right, top + 26}, label, kQuiet, Align::Right);
      if (plot_.ceiling->value)
        draw_dashes(canvas, {right - width_of(label, kQuiet) - kDashedKeyWidth, top + 18}, 32);
    }
    for (const auto& [at, name, ink] : legend_) {
      const Pixel baseline{left_ + at.x, top + 26 + kLineHeight + at.y};
      canvas.rectangle({baseline.x, baseline.y - 12}, 21, 6, ink);
      canvas.text({baseline.x + kKeyWidth, baseline.y}, name, kPlain);
    }
  }

  void draw_axes(Canvas& canvas, double bottom) const {
    for (const double tick : plot_.axis.ticks()) {
      const double y = place(0, tick * plot_.axis.unit_size, bottom).y;
      canvas.rectangle({left_, y - 1}, width_, 2, tick == 0 ? kGrey : kGrid);
      canvas.text({left_ - 12, y + 9}, fmt::format("{:g}", tick), kQuiet, Align::Right);
    }
    for (const double tick : time_.ticks()) {
      const double x = place(tick * time_.unit_size, 0, bottom).x;
      canvas.rectangle({x - 1, bottom}, 2, 9, kGrey);
      canvas.text({x, bottom + 36}, fmt::format("{:g}", tick), kQuiet, Align::Centre);
    }
    canvas.upright_text({left_ - kValueAxisWidth + 19, bottom - kFrameHeight / 2},
                        fmt::format("{} ({})", plot_.quantity, plot_.axis.unit), kQuiet);
  }

  void draw_band(Canvas& canvas, const Series& series, double bottom) const {
    for (const Stretch& stretch : series.stretches) {
      std::vector<Pixel> corners;
      for (const Trace::Point& point : stretch) corners.push_back(place(point.seconds, point.high, bottom));
      for (auto point = stretch.rbegin(); point != stretch.rend(); ++point)
        corners.push_back(place(point->seconds, point->low, bottom));
      canvas.polygon(corners, {series.colour.on_light, plot_.band_opacity()});
    }
  }

  void draw_line(Canvas& canvas, const Series& series, double bottom) const {
    const Ink ink{series.colour.on_light};
    for (const Stretch& stretch : series.stretches) {
      std::vector<Pixel> path;
      for (const Trace::Point& point : stretch) path.push_back(place(point.seconds, point.mean, bottom));
      canvas.line(path, plot_.series.size() <= 3 ? 3 : 2.2, ink);
      if (path.size() == 1 || series.is_sparse())
        for (const Pixel& pixel : path) canvas.dot(pixel, 5, ink);
    }
  }

  const Plot& plot_;
  const Axis& time_;
  double left_;  // of the frame, like the width
  double width_;
  std::vector<Key> legend_;
};

// The GPUs' plots on the left and the nodes' on the right. Frames in a row line up.
void add_plots(std::vector<Strip>& strips, const Plots& all) {
  std::vector<std::vector<const Plot*>> columns;
  for (const Plot& plot : all.plots) {
    if (columns.empty() || columns.back().back()->subject != plot.subject) columns.emplace_back();
    columns.back().push_back(&plot);
  }
  for (std::size_t row = 0;; ++row) {
    std::vector<std::pair<Panel, bool>> panels;  // and whether it ends its column
    double head_height = 0;
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const std::vector<const Plot*>& plots = columns[column];
      if (row >= plots.size()) continue;
      const double pitch = (kInnerWidth + kGutter) / columns.size();
      Panel panel{*plots[row], all.time, kMargin + column * pitch, pitch - kGutter};
      panel.add_legend_unless_as_in(row > 0 ? plots[row - 1] : nullptr);
      head_height = std::max(head_height, panel.head_height());
      panels.emplace_back(std::move(panel), row + 1 == plots.size());
    }
    if (panels.empty()) break;
    const auto draw = [=](Canvas& canvas, double top) {
      for (const auto& [panel, is_last] : panels) panel.draw(canvas, top, top + head_height, is_last);
    };
    strips.push_back({head_height + kFrameHeight + kPanelGap, draw});
  }
  if (!columns.empty()) strips.push_back({kLineHeight});
}

Strip footer_of(const Plots& plots) {
  return {
      kLineHeight, [&plots](Canvas& canvas, double top) {
        canvas.text({kMargin, top + 30}, plots.caption, kQuiet);
        canvas.text({kWidth - kMargin, top + 30}, fmt::format("stoker {}", version()), kQuiet, Align::Right);
      }};
}

}  // namespace

std::string report_as_png(const JobReport& report) {
  const Plots plots = plots_of(report, kMostPoints);
  std::vector<Strip> strips{{kMargin}, heading_of(report)};
  add_facts(strips, facts_of(report));
  strips.push_back({kLineHeight});
  add_plots(strips, plots);
  strips.push_back(footer_of(plots));

  double height = kMargin;
  for (const Strip& strip : strips) height += strip.height;
  Canvas canvas(kWidth, static_cast<int>(height));
  double top = 0;
  for (const Strip& strip : strips) {
    strip.draw(canvas, top);
    top += strip.height;
  }
  return canvas.png();
}

}  // namespace stoker
