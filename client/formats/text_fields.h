// One line of a table: whether it holds data, and its fields.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_FIELDS_H_
#define ORRERY_CLIENT_FORMATS_TEXT_FIELDS_H_

#include <string>
#include <string_view>
#include <vector>

namespace orrery::formats {

// As a separator: any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

enum class LineKind {
  kEmpty,  // Also bare separators, a ruled line and a Markdown fence.
  kComment,
  kContent,
};

// Narrows `line` to what it says: a comment loses its marker, and content its trailing comment.
LineKind ClassifyLine(std::string_view& line);

// Replaces `fields` with views into `line`, without the blanks and quotes around them. A quote
// that is doubled inside a field stays doubled.
void SplitFields(std::string_view line, char separator, std::vector<std::string_view>& fields);
std::vector<std::string_view> SplitFields(std::string_view line, char separator);

// Removes blanks, no-break spaces among them, from both ends.
std::string_view Trim(std::string_view text);

// What is left of a name when its letter case, spaces and punctuation are ignored.
std::string Letters(std::string_view name);

// Whether `word` is one of `words`, which have single spaces between them.
bool IsListed(const char* words, const std::string& word);

// `text` in quotes for a message, shortened if it is long.
std::string Quote(std::string_view text);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_FIELDS_H_
