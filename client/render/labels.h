// What a picture says in its corners. `units` are named as in a Snapshot.
#ifndef ORRERY_CLIENT_RENDER_LABELS_H_
#define ORRERY_CLIENT_RENDER_LABELS_H_

#include <string>

#include "client/render/colours.h"
#include "client/render/image.h"
#include "client/render/options.h"

namespace orrery::render {

// To four digits of `span`, the largest time that a movie shows, so that the label holds still.
void DrawTime(double time, double span, const std::string& units, Image& image);

// `pixel` is the length of a pixel's side.
void DrawScaleBar(double pixel, const std::string& units, Image& image);

// Bars stack upwards from `row` 0.
void DrawColourBar(const ColourMap& map, Range range, const std::string& title, int row,
                   Image& image);

// "M☉/pc²".
std::string DensityUnit(Weight weight, const std::string& units);

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_LABELS_H_
