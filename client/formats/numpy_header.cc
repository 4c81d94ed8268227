#include "client/formats/numpy_header.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"

namespace orrery::formats {
namespace {

// A string, a bare word, or the items between brackets. A dictionary's are its keys and values.
struct Literal {
  char opening = 0;  // A bracket or a quote; 0 for a word.
  std::string text;
  std::vector<Literal> items;

  bool quoted() const { return opening == '\'' || opening == '"'; }
};

// Takes one from the start of `text`.
bool ParseLiteral(std::string_view& text, int depth, Literal& literal) {
  const auto skip = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\n,:"), text.size()));
  };
  skip();
  if (text.starts_with("u'")) text.remove_prefix(1);  // Python 2.
  if (text.empty() || depth > 16) return false;
  if (const size_t bracket = std::string_view("{[(").find(text[0]);
      bracket != std::string_view::npos) {
    literal.opening = text[0];
    text.remove_prefix(1);
    for (skip(); !text.starts_with("}])"[bracket]); skip()) {
      if (!ParseLiteral(text, depth + 1, literal.items.emplace_back())) return false;
    }
    text.remove_prefix(1);
    return true;
  }
  size_t end = 0;
  if (text[0] == '\'' || text[0] == '"') {
    literal.opening = text[0];
    for (end = 1; end < text.size() && text[end] != text[0];) end += text[end] == '\\' ? 2 : 1;
    if (end >= text.size()) return false;
    literal.text = text.substr(1, end++ - 1);
  } else {
    while (end < text.size() && absl::ascii_isalnum(text[end])) literal.text += text[end++];
  }
  text.remove_prefix(end);
  return end > 0;
}

// Multiplies `product` by each length.
bool ParseShape(const Literal& tuple, std::vector<int64_t>& shape, int64_t& product) {
  for (const Literal& item : tuple.items) {
    int64_t& length = shape.emplace_back();
    // Python 2 ends long numbers in L.
    if (!absl::SimpleAtoi(item.text.substr(0, item.text.find('L')), &length) || length < 0 ||
        __builtin_mul_overflow(product, length, &product)) {
      return false;
    }
  }
  return tuple.opening == '(';
}

// Sets the bytes of one value of a type such as '<f8', and describes it in `field`.
bool ParseScalarType(const std::string& text, NpyField& field, int64_t& bytes) {
  if (text.size() < 2) return false;
  field.kind = text[1];
  if (field.kind == 'O') return false;
  int32_t size = 0;
  if (!absl::SimpleAtoi(text.substr(2, text.find('[') - 2), &size) || size < 0) return false;
  bytes = field.kind == 'U' ? 4 * int64_t{size} : size;
  const NumberType type{field.kind == 'f'   ? NumberType::kReal
                        : field.kind == 'i' ? NumberType::kSigned
                                            : NumberType::kUnsigned,
                        bytes, text[0] == '>' ? std::endian::big : std::endian::little};
  if (std::string_view("fiub").find(field.kind) != std::string_view::npos && type.supported()) {
    field.type = type;
  }
  return true;
}

// Adds the fields of a structure, which start at header.item_bytes, and moves that past them. The
// fields of one that is nested get its name before theirs.
bool ParseFields(const Literal& list, const std::string& prefix, NpyHeader& header) {
  for (const Literal& entry : list.items) {
    if (entry.items.size() < 2) return false;
    const Literal& name = entry.items[0];  // Perhaps with a title before it.
    NpyField field{prefix + Excerpt(name.items.empty() ? name.text : name.items.back().text),
                   header.item_bytes};
    std::vector<int64_t> shape;
    if (entry.items.size() > 2 && !ParseShape(entry.items[2], shape, field.count)) return false;
    int64_t bytes = 0;
    if (entry.items[1].quoted()) {
      if (!ParseScalarType(entry.items[1].text, field, bytes)) return false;
      if (!field.name.empty()) header.fields.push_back(field);
    } else {
      const size_t before = header.fields.size();
      if (!ParseFields(entry.items[1], field.name + ".", header)) return false;
      if (field.count != 1) header.fields.resize(before);
      bytes = header.item_bytes - field.offset;
    }
    if (__builtin_mul_overflow(bytes, field.count, &bytes) ||
        __builtin_add_overflow(field.offset, bytes, &header.item_bytes)) {
      return false;
    }
  }
  return list.opening == '[';
}

bool ParseNpyDictionary(std::string_view text, NpyHeader& header) {
  Literal dictionary;
  if (!ParseLiteral(text, 0, dictionary) || dictionary.items.size() != 6) return false;
  std::set<std::string> keys;
  for (size_t i = 0; i < dictionary.items.size(); i += 2) {
    const std::string& key = dictionary.items[i].text;
    const Literal& value = dictionary.items[i + 1];
    bool valid = false;
    if (key == "descr") {
      header.structured = !value.quoted();
      valid = header.structured
                  ? ParseFields(value, "", header)
                  : ParseScalarType(value.text, header.fields.emplace_back(), header.item_bytes);
    } else if (key == "shape") {
      valid = ParseShape(value, header.shape, header.items);
    } else if (key == "fortran_order") {
      header.fortran_order = value.text == "True";
      valid = header.fortran_order || value.text == "False";
    }
    if (!valid || !keys.insert(key).second) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<NpyHeader> ReadNpyHeader(const std::string& name, const ByteSource& source,
                                        int64_t bytes) {
  constexpr int64_t kLongestHeader = 1 << 20;
  std::string start(8, '\0');
  RETURN_IF_ERROR(source(start));
  if (!start.starts_with(kNpyMagic) || start[6] < 1 || start[6] > 3) {
    return Malformed(name, "it is in no version of NumPy's format that Orrery knows");
  }
  std::string length(4, '\0');
  const int64_t length_bytes = start[6] == 1 ? 2 : 4;
  RETURN_IF_ERROR(source(std::span(length).first(length_bytes)));
  const int64_t text_bytes = LoadNumber<uint32_t>(length.data());
  bytes -= std::ssize(start) + length_bytes + text_bytes;
  if (bytes < 0 || text_bytes > kLongestHeader) {
    return Truncated(name, absl::StrCat("the header claims to have ", text_bytes, " bytes"));
  }
  std::string text(text_bytes, '\0');
  RETURN_IF_ERROR(source(text));
  NpyHeader header;
  if (text.find("'|O'") != std::string::npos) {
    return absl::UnimplementedError(
        name + " holds Python objects, which are never unpickled; save arrays of numbers");
  }
  if (!ParseNpyDictionary(text, header)) return Malformed(name, "its NumPy header is damaged");
  int64_t needed = 0;
  if (__builtin_mul_overflow(header.items, header.item_bytes, &needed) || needed > bytes) {
    return Truncated(name, absl::StrCat("it claims ", header.items, " items of ", header.item_bytes,
                                        " bytes, and has ", bytes, " bytes for them"));
  }
  return header;
}

std::string MakeNpyHeader(const std::string& type, const std::vector<int64_t>& shape) {
  constexpr size_t kAlignment = 64;
  std::string text = absl::StrCat("{'descr': ", type, ", 'fortran_order': False, 'shape': (",
                                  absl::StrJoin(shape, ", "), shape.size() == 1 ? "," : "", "), }");
  std::string header = std::string(kNpyMagic) + '\1' + '\0';
  text.append(kAlignment - 1 - (header.size() + 2 + text.size()) % kAlignment, ' ') += '\n';
  AppendBytes<uint16_t>(text.size(), header);
  return header + text;
}

}  // namespace orrery::formats
