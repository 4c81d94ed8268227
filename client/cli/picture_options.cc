#include "client/cli/picture_options.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/cli/values.h"

namespace orrery::cli {
namespace {

using Look = render::Options;

// `names` are in the enum's order.
template <typename Target>
absl::Status SetChoice(const std::string& text, const std::vector<std::string>& names,
                       std::optional<Target>& target) {
  const auto found = std::ranges::find(names, absl::AsciiStrToLower(text));
  if (found == names.end()) {
    return absl::InvalidArgumentError("choose from " + absl::StrJoin(names, ", "));
  }
  target = static_cast<Target>(found - names.begin());
  return absl::OkStatus();
}

template <typename Target>
absl::Status SetWhole(const std::string& text, int64_t least, int64_t most, Target& target) {
  ASSIGN_OR_RETURN(target, ParseWhole(text, least, most));
  return absl::OkStatus();
}

template <size_t kCount>
absl::StatusOr<std::array<double, kCount>> ParseReals(const std::string& text, const char* form) {
  const std::vector<std::string> parts = absl::StrSplit(text, ',');
  if (parts.size() != kCount) {
    return absl::InvalidArgumentError(absl::StrCat("write ", form, ", not \"", text, "\""));
  }
  std::array<double, kCount> values;
  for (size_t i = 0; i < kCount; ++i) {
    ASSIGN_OR_RETURN(values[i], ParseReal(parts[i]));
  }
  return values;
}

absl::Status SetAxis(const std::string& text, Look& look) {
  const std::string name = absl::AsciiStrToLower(text);
  ASSIGN_OR_RETURN(const auto angles, ParseReals<2>(name == "x"   ? "90,90"
                                                    : name == "y" ? "90,0"
                                                    : name == "z" ? "0,0"
                                                                  : text,
                                                    "x, y, z or TILT,TURN in degrees"));
  look.tilt = angles[0];
  look.turn = angles[1];
  return absl::OkStatus();
}

absl::Status SetExtent(const std::string& text, Look& look) {
  ASSIGN_OR_RETURN(const double extent, ParseReal(text));
  if (extent < 1e-100 || extent > 1e100) {
    return absl::InvalidArgumentError("must be from 1e-100 to 1e100, but is " + text);
  }
  look.extent = extent;
  return absl::OkStatus();
}

absl::Status SetCentre(const std::string& text, Look& look) {
  ASSIGN_OR_RETURN(look.centre, ParseReals<3>(text, "X,Y,Z"));
  return absl::OkStatus();
}

absl::Status SetSize(const std::string& text, Look& look) {
  constexpr int kLeastSide = 16;
  constexpr int kMostSide = 8192;
  const std::vector<std::string> sides = absl::StrSplit(text, absl::MaxSplits('x', 1));
  RETURN_IF_ERROR(SetWhole(sides.front(), kLeastSide, kMostSide, look.width));
  return SetWhole(sides.back(), kLeastSide, kMostSide, look.height);
}

absl::Status SetTypes(const std::string& text, Look& look) {
  for (const absl::string_view type : absl::StrSplit(text, ',')) {
    RETURN_IF_ERROR(SetWhole(std::string(type), INT32_MIN, INT32_MAX, look.types.emplace_back()));
  }
  return absl::OkStatus();
}

absl::Status SetRange(const std::string& text, Look& look) {
  ASSIGN_OR_RETURN(const auto ends, ParseReals<2>(text, "LOW,HIGH"));
  if (ends[0] <= 0 || ends[1] <= ends[0] * (1 + 1e-9)) {
    return absl::InvalidArgumentError("needs 0 < LOW < HIGH, as the scale is logarithmic");
  }
  look.range = render::Range{ends[0], ends[1]};
  return absl::OkStatus();
}

constexpr PictureOption kPictureOptions[] = {
    {"style", "NAME", "density or orbits (default: orbits for up to 64 bodies)",
     [](const std::string& t, Look& l) {
       return SetChoice(t, {"density", "orbits"}, l.style);
     }},
    {"axis", "AXIS", "Look along x, y or z (default), or from TILT,TURN in degrees", SetAxis},
    {"extent", "L", "The width that is shown (default: most of the bodies)", SetExtent},
    {"centre", "X,Y,Z", "The place in the middle (default: among the bodies)", SetCentre},
    {"size", "WxH", "In pixels; one number for a square (default 1024x768)", SetSize},
    {"types", "T,T", "Only bodies of these types", SetTypes},
    {"colours", "NAME", "ember, ice, grey or types (default: types if there are several)",
     [](const std::string& t, Look& l) {
       return SetChoice(t, {"ember", "ice", "grey", "types"}, l.palette);
     }},
    {"range", "LOW,HIGH", "The surface densities at the ends of the colours", SetRange},
    {"weight", "NAME",
     "The density of mass or of number (default: mass, unless few bodies hold it)",
     [](const std::string& t, Look& l) {
       return SetChoice(t, {"mass", "number"}, l.weight);
     }},
    {"neighbours", "K", "Smooth each body over about K others (default: 8 to 128); 0 for points",
     [](const std::string& t, Look& l) { return SetWhole(t, 0, 10'000, l.neighbours); }},
    {"labels", "on|off", "The time, the scale and the colour bar (default on)",
     [](const std::string& t, Look& l) {
       std::optional<bool> on;
       RETURN_IF_ERROR(SetChoice(t, {"off", "on"}, on));
       l.labels = on.value_or(true);
       return absl::OkStatus();
     }},
    {"every", "K", "A movie shows every K-th frame, and the last",
     [](const std::string& t, Look& l) { return SetWhole(t, 1, INT32_MAX, l.every); }},
    {"fps", "K", "A movie's frames a second (default 25)",
     [](const std::string& t, Look& l) { return SetWhole(t, 1, 100, l.frames_a_second); }},
};

}  // namespace

std::span<const PictureOption> PictureOptions() { return kPictureOptions; }

absl::StatusOr<render::Options> ParsePictureOptions(const Settings& settings) {
  render::Options options;
  for (const PictureOption& option : kPictureOptions) {
    if (!settings.contains(option.name)) continue;
    RETURN_IF_ERROR(ForFlag(option.name, option.set(settings.at(option.name), options)));
  }
  return options;
}

}  // namespace orrery::cli
