#include <array>
#include <cmath>

#include "model/sizes.h"
#include "report/canvas.h"
#include "report/cells.h"
#include "report/plots.h"
#include "site/fabric/render.h"

namespace stoker::fabric {
namespace {

using Align = Canvas::Align;

constexpr int kPictureWidth = 1600;
constexpr double kFrameLeft = 140;
constexpr double kFrameWidth = 1390;
constexpr double kFrameTop = 110;
constexpr double kFrameHeight = 560;
constexpr double kFrameBottom = kFrameTop + kFrameHeight;
constexpr double kLegendTop = kFrameBottom + 130;
constexpr double kLegendPitch = 38;
constexpr Ink kGrey{0x57606A};
constexpr Lettering kQuiet{24, kGrey};
// Okabe and Ito's, which the colour-blind tell apart.
constexpr std::array<Rgb, kMostLines> kLineColours{0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7,
                                                   0xE69F00, 0x56B4E9, 0x000000, 0x999999};

// Sizes run along it by their logarithms.
struct Frame {
  int first_power = 0;
  int last_power = 1;
  Axis bandwidth;

  Pixel place(double power, double value) const {
    return {kFrameLeft + kFrameWidth * (power - first_power) / (last_power - first_power),
            kFrameBottom - kFrameHeight * value / bandwidth.end};
  }
};

Frame frame_around(std::span<const Judgement> judgements) {
  constexpr int kHighestPower = 62;
  int first = kHighestPower - 1;
  int last = 1;
  double highest = 0;
  for (const Judgement& judgement : judgements) {
    if (judgement.mark) highest = std::max(highest, judgement.mark->bus_bandwidth);
    for (const Row& row : judgement.run.rows) {
      if (row.bytes == 0) continue;
      first = std::min(first, static_cast<int>(std::log2(row.bytes)));
      last = std::clamp(static_cast<int>(std::ceil(std::log2(row.bytes))), last, kHighestPower);
      highest = std::max(highest, row.bus_bandwidth());
    }
  }
  return {std::min(first, last - 1), last, value_axis(1.05 * highest, "GB/s")};
}

void draw_frame(Canvas& canvas, const Frame& frame) {
  for (const double tick : frame.bandwidth.ticks()) {
    const double y = frame.place(0, tick).y;
    canvas.rectangle({kFrameLeft, y - 1}, kFrameWidth, 2, tick == 0 ? kGrey : Ink{0xE3E6EA});
    canvas.text({kFrameLeft - 12, y + 9}, fmt::format("{:g}", tick), kQuiet, Align::Right);
  }
  const int stride = 1 + (frame.last_power - frame.first_power) / 10;
  for (int power = frame.last_power; power >= frame.first_power; power -= stride) {
    const double x = frame.place(power, 0).x;
    canvas.rectangle({x - 1, kFrameBottom}, 2, 9, kGrey);
    canvas.text({x, kFrameBottom + 36}, human_bytes(std::int64_t{1} << power), kQuiet, Align::Centre);
  }
  canvas.text({kFrameLeft + kFrameWidth / 2, kFrameBottom + 76}, "Size", kQuiet, Align::Centre);
  canvas.upright_text({50, kFrameTop + kFrameHeight / 2}, "Bus bandwidth (GB/s)", kQuiet);
}

void draw_run(Canvas& canvas, const Frame& frame, const Judgement& judgement, std::size_t position) {
  constexpr std::size_t kLegendCells = 105;
  const Ink ink{kLineColours.at(position)};
  if (const auto& mark = judgement.mark) {
    const double y = frame.place(0, mark->bus_bandwidth).y;
    for (int x = 0; x < kFrameWidth; x += 20) canvas.rectangle({kFrameLeft + x, y - 1}, 10, 2, kGrey);
    canvas.text({kFrameLeft + 8, y - 10}, fmt::format("mark: {:g}", mark->bus_bandwidth), kQuiet);
  }
  std::vector<Pixel> path;
  for (const Row& row : judgement.run.rows) {
    if (row.bytes > 0) path.push_back(frame.place(std::log2(row.bytes), row.bus_bandwidth()));
  }
  if (path.size() > 1) canvas.line(path, 3, ink);
  for (const Pixel& pixel : path) canvas.dot(pixel, 5, ink);

  const Row* peak = judgement.run.peak();
  const std::string legend =
      printable(fmt::format("{}{}: {}", verdict_name(judgement.verdict),
                            peak != nullptr ? fmt::format(", peak {:.2f} GB/s", peak->bus_bandwidth()) : "",
                            subject_of(judgement.run)));
  const double y = kLegendTop + position * kLegendPitch;
  canvas.rectangle({kFrameLeft, y - 12}, 21, 6, ink);
  canvas.text({kFrameLeft + 30, y}, first_cells(legend, kLegendCells), kQuiet);
}

}  // namespace

std::string judgements_as_png(std::span<const Judgement> judgements) {
  const auto shown = judgements.last(std::min(judgements.size(), kMostLines));
  std::string title = "Bus bandwidth by size";
  if (shown.size() < judgements.size())
    title += fmt::format(": the last {} of {} runs", shown.size(), judgements.size());
  Canvas canvas(kPictureWidth, static_cast<int>(kLegendTop + shown.size() * kLegendPitch));
  canvas.text({kFrameLeft, 66}, title, {36, Ink{0x1B1F24}, true});
  const Frame frame = frame_around(shown);
  draw_frame(canvas, frame);
  for (std::size_t i = 0; i < shown.size(); ++i) draw_run(canvas, frame, shown[i], i);
  return canvas.png();
}

}  // namespace stoker::fabric
