// Reading, decoding, trimming and counting text.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sfjit {

/// Whether the byte is the first of a UTF-8 character.
constexpr bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

/// The text as UTF-8 (from UTF-16 if it is marked so), unmarked and with "\n" line ends.
std::string plain_text(std::string_view bytes);

std::string_view trim(std::string_view text);

/// The decimal integer that is all of the text, if it fits.
std::optional<std::int64_t> parse_integer(std::string_view text);
/// The float that is all of the text; "nan" and "inf" are floats.
std::optional<double> parse_float(std::string_view text);

/// "1 lane", "2 lanes".
std::string counted(std::uint64_t count, std::string_view noun);
/// "a", "a and b", "a, b and c".
std::string listed(std::span<const std::string> names);
/// "(4,)", "(2, 3)": as NumPy writes it.
std::string shape_text(std::span<const std::int64_t> shape);

/// The file's bytes, up to one more than `max_bytes`. Throws std::system_error.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace sfjit
