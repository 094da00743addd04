#include "tools/common/range_option.hpp"

#include "files/buffers.hpp"
#include "files/errors.hpp"
#include "files/text.hpp"

namespace sfjit::tools {
namespace {

std::optional<sf::Literal> parse_end(std::string_view text) {
  if (const auto integer = parse_integer(trim(text))) return *integer;
  return files::parse_value(trim(text));
}

}  // namespace

sf::DataRanges parse_ranges(std::span<const std::string> texts) {
  sf::DataRanges ranges;
  for (const std::string_view text : texts) {
    const std::size_t equals = text.find('='), colon = text.find(':', equals);
    if (colon == std::string_view::npos)
      files::reject("the range '{}' should be NAME=LOW:HIGH, as in x=-0.5:0.5", text);
    const std::string name(text.substr(0, equals));
    const auto low = parse_end(text.substr(equals + 1, colon - equals - 1)),
               high = parse_end(text.substr(colon + 1));
    if (!low || !high)
      files::reject("the range of '{}' should be two numbers, as in {}=-0.5:0.5, not {}", name,
                    name, text);
    if (!ranges.try_emplace(name, sf::DataRange{*low, *high}).second)
      files::reject("the range of '{}' is given twice", name);
  }
  return ranges;
}

}  // namespace sfjit::tools
