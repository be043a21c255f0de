#include "report/canvas.h"

#include <agg2/agg_conv_contour.h>
#include <agg2/agg_conv_curve.h>
#include <agg2/agg_conv_stroke.h>
#include <agg2/agg_conv_transform.h>
#include <agg2/agg_ellipse.h>
#include <agg2/agg_path_storage.h>
#include <agg2/agg_rasterizer_scanline_aa.h>
#include <agg2/agg_scanline_u.h>
#include <stb/stb_image_write.h>
#include <stb/stb_truetype.h>

#include <cmath>
#include <numbers>
#include <vector>

#include "base/encoding.h"

namespace stoker {
namespace embedded {
extern const std::string_view dejavusans_ttf;
}
namespace {

constexpr int kChannels = 3;
// Bold is the regular face made thicker by this much of an em: a second face would add 700 kB.
constexpr double kBoldness = 0.036;

const stbtt_fontinfo* font() {
  static const stbtt_fontinfo parsed = [] {
    stbtt_fontinfo info{};
    stbtt_InitFont(&info, reinterpret_cast<const unsigned char*>(embedded::dejavusans_ttf.data()), 0);
    return info;
  }();
  return &parsed;
}

// Calls `visit` with each glyph and its place, and returns the width of all.
double set_type(std::string_view text, const Lettering& lettering, auto visit) {
  const double scale = stbtt_ScaleForMappingEmToPixels(font(), lettering.size);
  double x = 0;
  for (int before = 0; !text.empty();) {
    const int glyph = stbtt_FindGlyphIndex(font(), take_character(text));
    x += scale * stbtt_GetGlyphKernAdvance(font(), before, glyph);
    visit(glyph, agg::trans_affine{scale, 0, 0, -scale, x, 0});
    int advance = 0;
    stbtt_GetGlyphHMetrics(font(), glyph, &advance, nullptr);
    x += scale * advance + (lettering.is_bold ? kBoldness * lettering.size / 2 : 0);
    before = glyph;
  }
  return x;
}

agg::path_storage outline_of(int glyph) {
  stbtt_vertex* vertices = nullptr;
  const std::size_t count = stbtt_GetGlyphShape(font(), glyph, &vertices);
  agg::path_storage outline;
  for (const stbtt_vertex& to : std::span{vertices, count}) {
    if (to.type == STBTT_vmove) {
      outline.close_polygon();
      outline.move_to(to.x, to.y);
    } else if (to.type == STBTT_vline) {
      outline.line_to(to.x, to.y);
    } else {
      outline.curve3(to.cx, to.cy, to.x, to.y);  // TrueType has no other curves
    }
  }
  outline.close_polygon();
  stbtt_FreeShape(font(), vertices);
  return outline;
}

agg::path_storage path_through(std::span<const Pixel> pixels) {
  agg::path_storage path;
  for (const Pixel& pixel : pixels) {
    if (path.total_vertices() == 0) path.move_to(pixel.x, pixel.y);
    path.line_to(pixel.x, pixel.y);
  }
  return path;
}

}  // namespace

double width_of(std::string_view text, const Lettering& lettering) {
  return set_type(text, lettering, [](int, const agg::trans_affine&) {});
}

struct Canvas::Surface {
  int width;
  int height;
  std::vector<unsigned char> bytes;
  agg::rasterizer_scanline_aa<> rasterizer;

  void fill(auto& shape, Ink ink) {
    rasterizer.clip_box(0, 0, width, height);  // and forgets the last shape
    rasterizer.add_path(shape);
    if (!rasterizer.rewind_scanlines()) return;
    agg::scanline_u8 row;
    row.reset(rasterizer.min_x(), rasterizer.max_x());
    while (rasterizer.sweep_scanline(row)) {
      for (const auto& span : std::span{row.begin(), row.num_spans()})
        for (int i = 0; i < span.len; ++i)
          blend(span.x + i, row.y(), ink.rgb, ink.opacity * span.covers[i] / 255);
    }
  }

  // Not by AGG's pixel formats: their header builds gamma tables at the start of every command.
  void blend(int x, int y, std::uint32_t rgb, double opacity) {
    if (x < 0 || x >= width || y < 0 || y >= height) return;
    for (int channel = 0; channel < kChannels; ++channel) {
      unsigned char& byte = bytes[(y * width + x) * kChannels + channel];
      const int wanted = rgb >> (16 - 8 * channel) & 0xFF;
      byte = agg::uround(byte + opacity * (wanted - byte));
    }
  }

  void write(std::string_view text, const Lettering& lettering, const agg::trans_affine& place) {
    set_type(text, lettering, [&](int glyph, const agg::trans_affine& along) {
      agg::path_storage outline = outline_of(glyph);
      outline.transform(along * place);
      agg::conv_curve curved{outline};
      if (!lettering.is_bold) return fill(curved, lettering.ink);
      agg::conv_contour thicker{curved};
      thicker.width(kBoldness * lettering.size);
      fill(thicker, lettering.ink);
    });
  }
};

Canvas::Canvas(int width, int height)
    : surface_(new Surface{width, height, std::vector<unsigned char>(width * height * kChannels, 0xFF)}) {}

Canvas::~Canvas() = default;

void Canvas::polygon(std::span<const Pixel> corners, Ink ink) {
  agg::path_storage path = path_through(corners);
  surface_->fill(path, ink);
}

void Canvas::rectangle(Pixel corner, double width, double height, Ink ink) {
  const double left = std::round(corner.x);
  const double top = std::round(corner.y);
  const double right = left + std::round(width);
  const double bottom = top + std::round(height);
  polygon({{{left, top}, {right, top}, {right, bottom}, {left, bottom}}}, ink);
}

void Canvas::dot(Pixel centre, double radius, Ink ink) {
  agg::ellipse circle{centre.x, centre.y, radius, radius};
  surface_->fill(circle, ink);
}

void Canvas::line(std::span<const Pixel> path, double width, Ink ink) {
  agg::path_storage middle = path_through(path);
  agg::conv_stroke stroke{middle};
  stroke.width(width);
  stroke.line_join(agg::round_join);
  stroke.line_cap(agg::round_cap);
  surface_->fill(stroke, ink);
}

void Canvas::text(Pixel at, std::string_view text, const Lettering& lettering, Align align) {
  if (align != Align::Left) at.x -= width_of(text, lettering) / (align == Align::Centre ? 2 : 1);
  surface_->write(text, lettering, agg::trans_affine_translation{at.x, std::round(at.y)});
}

void Canvas::upright_text(Pixel at, std::string_view text, const Lettering& lettering) {
  const agg::trans_affine_translation start{std::round(at.x), at.y + width_of(text, lettering) / 2};
  surface_->write(text, lettering, agg::trans_affine_rotation{-std::numbers::pi / 2} * start);
}

std::string Canvas::png() const {
  // Flat colours pack best unfiltered, and trying each filter on each row is most of the time.
  stbi_write_force_png_filter = 0;
  stbi_write_png_compression_level = 5;  // more takes a third longer to save 0.3%
  std::string file;
  const auto append = [](void* to, void* bytes, int size) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), size);
  };
  stbi_write_png_to_func(append, &file, surface_->width, surface_->height, kChannels, surface_->bytes.data(),
                         0);
  return file;
}

}  // namespace stoker
