// A white picture to draw on, with smooth lines and type. Positions are pixels from the top left.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace stoker {

struct Pixel {
  double x = 0;
  double y = 0;
};

struct Ink {
  std::uint32_t rgb = 0;
  double opacity = 1;
};

struct Lettering {
  double size = 0;  // of an em
  Ink ink;
  bool is_bold = false;
};

// Of one line of valid UTF-8.
double width_of(std::string_view text, const Lettering& lettering);

class Canvas {
 public:
  enum class Align { Left, Centre, Right };

  Canvas(int width, int height);
  ~Canvas();

  void polygon(std::span<const Pixel> corners, Ink ink);
  // On whole pixels, so that its edges are sharp.
  void rectangle(Pixel corner, double width, double height, Ink ink);
  void dot(Pixel centre, double radius, Ink ink);
  void line(std::span<const Pixel> path, double width, Ink ink);
  // `at` is on the baseline.
  void text(Pixel at, std::string_view text, const Lettering& lettering, Align align = Align::Left);
  // Centred, and read from below.
  void upright_text(Pixel at, std::string_view text, const Lettering& lettering);

  std::string png() const;

 private:
  struct Surface;
  std::unique_ptr<Surface> surface_;
};

}  // namespace stoker
