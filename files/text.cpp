#include "files/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <memory>
#include <system_error>

namespace sfjit {
namespace {

std::string from_utf16(std::string_view bytes, bool little_endian) {
  std::u16string units;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    units += static_cast<char16_t>(little_endian ? first | second << 8 : second | first << 8);
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

/// std::from_chars takes no plus sign.
std::string_view without_plus(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return text;
}

/// Whether a number that no double can hold is too small rather than too large.
bool is_tiny(std::string_view number) {
  const std::size_t e = number.find_first_of("eE");
  const std::string_view digits = number.substr(0, e);
  const auto point = static_cast<std::int64_t>(std::min(digits.find('.'), digits.size()));
  const std::int64_t lead = point - static_cast<std::int64_t>(digits.find_first_of("123456789"));
  if (e == std::string_view::npos) return lead < 0;
  const auto exponent = parse_integer(number.substr(e + 1));
  return exponent ? *exponent < -lead : number[e + 1] == '-';
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  std::string decoded;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    decoded = from_utf16(bytes.substr(2), bytes[0] == '\xFF');
    bytes = decoded;
  }
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] != '\r') {
      text += bytes[at];
    } else if (!bytes.substr(at + 1).starts_with('\n')) {
      text += '\n';
    }
  }
  return text;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\n\r\f";
  const std::size_t first = text.find_first_not_of(space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = without_plus(text);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<double> parse_float(std::string_view text) {
  text = without_plus(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::invalid_argument || end != text.end()) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    return std::copysign(is_tiny(text) ? 0.0 : HUGE_VAL, text.starts_with('-') ? -1.0 : 1.0);
  }
  return value;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(std::span<const std::string> names) {
  std::string text;
  for (std::size_t at = 0; at < names.size(); ++at)
    text += (at == 0 ? "" : at + 1 == names.size() ? " and " : ", ") + names[at];
  return text;
}

std::string shape_text(std::span<const std::int64_t> shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::string read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  const auto failure = [&] {
    return std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) throw failure();
  std::string bytes;
  while (bytes.size() <= max_bytes && !std::feof(file.get())) {
    const std::size_t had = bytes.size();
    bytes.resize(std::min(max_bytes + 1, had + (1 << 16)));
    bytes.resize(had + std::fread(&bytes[had], 1, bytes.size() - had, file.get()));
    if (std::ferror(file.get())) throw failure();
  }
  return bytes;
}

}  // namespace sfjit
