// Rewrites lines whose fields no single separator would find. Each function returns whether it
// changed the line.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_DIALECTS_H_
#define ORRERY_CLIENT_FORMATS_TEXT_DIALECTS_H_

#include <string>

namespace orrery::formats {

// Removes quotes around the whole line, makes no-break spaces between fields plain, and quotes
// the numbers of "1,5, 0,25, ...".
bool NormaliseLine(std::string& line);

// Puts a space between fixed-width numbers that touch: 2.5E-01-1.1E+00. A range such as 1.5-2.5
// looks the same, so this is only for a line that is short of numbers.
bool SeparateTouchingNumbers(std::string& line);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_DIALECTS_H_
