#include "client/render/text.h"

#include <ft2build.h>
#include FT_FREETYPE_H

#include <cmath>
#include <string_view>

#include "base/utf8.h"

// A picture then looks the same on every machine, and on one with no fonts.
asm(".pushsection .rodata\n"
    "orrery_font_begin: .incbin \"" ORRERY_FONT
    "\"\n"
    "orrery_font_end:\n"
    ".popsection\n");
extern "C" __attribute__((visibility("hidden"))) const FT_Byte orrery_font_begin[],
    orrery_font_end[];

namespace orrery::render {
namespace {

FT_Face OpenFont() {
  FT_Library library = nullptr;
  FT_Face face = nullptr;
  if (FT_Init_FreeType(&library) != 0) return nullptr;
  FT_New_Memory_Face(library, orrery_font_begin, orrery_font_end - &orrery_font_begin[0], 0, &face);
  return face;
}

}  // namespace

void DrawText(const std::string& text, Point at, Align align, double size, const Colour& colour,
              Image& image) {
  static FT_Face face = OpenFont();
  if (face == nullptr || FT_Set_Pixel_Sizes(face, 0, std::lround(size)) != 0) return;
  const auto for_glyphs = [&](const auto& visit) {
    for (std::string_view rest = text; !rest.empty();) {
      const Character letter = FirstCharacter(rest);
      rest.remove_prefix(letter.bytes);
      if (FT_Load_Char(face, letter.code, FT_LOAD_RENDER | FT_LOAD_TARGET_LIGHT) == 0) {
        visit(*face->glyph, static_cast<int>(face->glyph->advance.x / 64));
      }
    }
  };
  int width = 0;
  for_glyphs([&](const FT_GlyphSlotRec&, int advance) { width += advance; });
  int pen = static_cast<int>(at.x) - width * static_cast<int>(align) / 2;
  for_glyphs([&](const FT_GlyphSlotRec& glyph, int advance) {
    const FT_Bitmap& bitmap = glyph.bitmap;
    for (int y = 0; y < static_cast<int>(bitmap.rows); ++y) {
      for (int x = 0; x < static_cast<int>(bitmap.width); ++x) {
        image.Blend(pen + glyph.bitmap_left + x, static_cast<int>(at.y) - glyph.bitmap_top + y,
                    colour, bitmap.buffer[y * bitmap.pitch + x] / 255.0);
      }
    }
    pen += advance;
  });
}

}  // namespace orrery::render
