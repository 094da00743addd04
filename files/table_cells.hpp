// Tells a table's values from the words above them.
#pragma once

#include <string>
#include <string_view>

namespace sfjit::files {

std::string with_decimal_point(std::string_view cell);
bool is_number(std::string_view cell);

/// Whether it is a number, or stands where one was meant: "N/A", "0.5 V", "(0.5)", "1O".
bool is_value(std::string_view cell);
/// Whether its words come with a number that may be a value: "about 0.5" or "taps = 12", but not
/// "Channel 1".
bool holds_value(std::string_view cell);

}  // namespace sfjit::files
