#pragma once

#include <string_view>

namespace test {

/// Hands bytes to one of the project's parsers: language, ir, reproducer, npy, text or cache.
/// Gives whether it took them. Any end but success or a refusal for the user is a bug.
bool parse(std::string_view parser, std::string_view bytes);

}  // namespace test
