// What a report's plots show, whichever way they are drawn. Users' text in them is not escaped.
#pragma once

#include "model/job_report.h"
#include "report/axis.h"

namespace stoker {

using Rgb = std::uint32_t;  // 0xRRGGBB

struct Colour {
  Rgb on_light = 0;
  Rgb on_dark = 0;
  bool operator==(const Colour&) const = default;
};

// An unbroken stretch of a line. Where readings are missing, one ends and the next begins.
using Stretch = std::vector<Trace::Point>;

struct Series {
  std::string name;
  Colour colour;
  std::vector<Stretch> stretches;  // at least one, and none is empty
  bool is_in_crowd = false;        // whose band covers this one's

  // Whether to shade from its points' lows to their highs.
  bool has_band() const;
  // So few points that each deserves a mark.
  bool is_sparse() const;
};

// What was asked for, or what the hardware allows.
struct Ceiling {
  std::string label;            // "requested: 64 GiB"
  std::optional<double> value;  // absent if it is so far above the data that its line would flatten them
};

struct Plot {
  enum class Subject { Gpus, Nodes };
  Subject subject = Subject::Gpus;
  std::string title;
  std::string quantity;  // for the axis, before its unit
  Axis axis;
  std::vector<Series> series;  // the first is drawn on top
  std::optional<Ceiling> ceiling;

  // Bands that overlap must be fainter.
  double band_opacity() const;
};

struct Plots {
  Axis time;
  std::vector<Plot> plots;
  std::string caption;  // how to read them, or why there are none; may be empty
};

// More GPUs or nodes than this become their mean, their range, and the least and the most busy of them.
inline constexpr std::size_t kMostLines = 8;

// Each series is merged down to about `most_points`.
Plots plots_of(const JobReport& report, std::size_t most_points);

}  // namespace stoker
