// Letters, in the font that is embedded.
#ifndef ORRERY_CLIENT_RENDER_TEXT_H_
#define ORRERY_CLIENT_RENDER_TEXT_H_

#include <string>

#include "client/render/image.h"

namespace orrery::render {

enum class Align { kLeft, kCentre, kRight };

// One line of UTF-8, `size` pixels high, with `at` on its baseline. For one thread.
void DrawText(const std::string& text, Point at, Align align, double size, const Colour& colour,
              Image& image);

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_TEXT_H_
