#include "client/render/labels.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/render/text.h"

namespace orrery::render {
namespace {

constexpr Colour kInk = {206, 213, 228};
constexpr Colour kFaintInk = {146, 155, 176};

struct UnitLabels {
  const char* name;
  const char* mass;
  const char* length;
  const char* time;
  double times = 1;  // In the system's own unit.
};

constexpr double kKpcPerKmsInGyr = 0.977792;

// As in client/web/page/format.js.
UnitLabels LabelsOf(const std::string& units) {
  constexpr UnitLabels kLabels[] = {{"si", "kg", "m", "s"},
                                    {"au/yr/Msun", "M☉", "au", "yr"},
                                    {"au/day/Msun", "M☉", "au", "days"},
                                    {"pc/Myr/Msun", "M☉", "pc", "Myr"},
                                    {"pc/km/s/Msun", "M☉", "pc", "Myr", kKpcPerKmsInGyr},
                                    {"gadget", "10¹⁰ M☉", "kpc", "Gyr", kKpcPerKmsInGyr}};
  for (const UnitLabels& labels : kLabels) {
    if (units == labels.name) return labels;
  }
  return {"", "", "", ""};
}

// The height of letters, which all else is measured in.
double Em(const Image& image) {
  return std::round(std::max(11.0, std::sqrt(1.0 * image.width() * image.height()) / 62));
}

std::string PowerOfTen(int exponent) {
  constexpr const char* kRaised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  if (std::abs(exponent) <= 2) return absl::StrCat(std::pow(10, exponent));
  std::string text = "10";
  for (const char digit : absl::StrCat(exponent)) text += digit == '-' ? "⁻" : kRaised[digit - '0'];
  return text;
}

// With `digits` significant ones for a value as large as `size`.
std::string Quantity(double value, double size, int digits, const char* unit) {
  const int exponent = size > 0 ? static_cast<int>(std::floor(std::log10(size) + 1e-9)) : 0;
  const std::string number =
      exponent >= -2 && exponent < 6
          ? absl::StrFormat("%.*f", std::max(0, digits - 1 - exponent), value)
          : absl::StrFormat("%.*f×%s", digits - 1, value / std::pow(10, exponent),
                            PowerOfTen(exponent));
  return absl::StrCat(number, *unit != '\0' ? " " : "", unit);
}

void FillBox(Point corner, double width, double height, const Colour& colour, Image& image) {
  for (int y = 0; y < std::lround(height); ++y) {
    for (int x = 0; x < std::lround(width); ++x) image.Blend(corner.x + x, corner.y + y, colour);
  }
}

}  // namespace

void DrawTime(double time, double span, const std::string& units, Image& image) {
  const UnitLabels labels = LabelsOf(units);
  const double em = Em(image);
  DrawText("t = " + Quantity(time * labels.times, span * labels.times, 4, labels.time),
           {1.5 * em, 2.3 * em}, Align::kLeft, 1.15 * em, kInk, image);
}

void DrawScaleBar(double pixel, const std::string& units, Image& image) {
  const double longest = pixel * image.width() / 6;
  const double decade = std::pow(10, std::floor(std::log10(longest)));
  const double length = decade * (longest >= 5 * decade ? 5 : longest >= 2 * decade ? 2 : 1);
  if (!std::isnormal(length)) return;
  const double em = Em(image);
  const Point start = {1.5 * em, image.height() - 1.5 * em};
  FillBox(start, length / pixel, std::max(1.0, em / 8), kInk, image);
  DrawText(Quantity(length, length, 1, LabelsOf(units).length), {start.x, start.y - 0.55 * em},
           Align::kLeft, em, kInk, image);
}

void DrawColourBar(const ColourMap& map, Range range, const std::string& title, int row,
                   Image& image) {
  const double em = Em(image);
  const int width = static_cast<int>(std::min(13 * em, 0.45 * image.width()));
  const Point corner = {image.width() - 1.5 * em - width, image.height() - (2.7 + 3.3 * row) * em};
  for (int x = 0; x < width; ++x) {
    FillBox({corner.x + x, corner.y}, 1, 0.4 * em, map.At((x + 0.5) / width), image);
  }
  DrawText(title, {corner.x + width, corner.y - 0.45 * em}, Align::kRight, 0.85 * em, kInk, image);

  const double low = std::log10(range.low);
  const double decades = std::log10(range.high) - low;
  const auto tick = [&](double exponent, const std::string& text, Align align) {
    const double x = corner.x + (exponent - low) / decades * (width - 1);
    FillBox({x, corner.y + 0.4 * em}, 1, 0.2 * em, kFaintInk, image);
    DrawText(text, {x, corner.y + 1.5 * em}, align, 0.78 * em, kFaintInk, image);
  };
  if (decades < 2) {
    tick(low, Quantity(range.low, range.low, 2, ""), Align::kLeft);
    tick(low + decades, Quantity(range.high, range.high, 2, ""), Align::kRight);
    return;
  }
  const int step = static_cast<int>(std::ceil(decades * 2.6 * em / width));
  for (int exponent = std::ceil(low); exponent <= low + decades + 1e-9; exponent += step) {
    tick(exponent, PowerOfTen(exponent), Align::kCentre);
  }
}

std::string DensityUnit(Weight weight, const std::string& units) {
  const UnitLabels labels = LabelsOf(units);
  const bool named = *labels.length != '\0';
  const char* amount = weight == Weight::kNumber ? "bodies" : named ? labels.mass : "mass";
  return named ? absl::StrCat(amount, "/", labels.length, "²") : absl::StrCat(amount, "/area");
}

}  // namespace orrery::render
