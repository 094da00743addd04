#include "tools/cli/json.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

namespace sfjit::cli {

Json to_json(const sf::Dim3& size) { return {size.x, size.y, size.z}; }

Json to_json(const std::optional<sf::Fault>& fault) {
  if (!fault) return {};
  return {{"kind", to_string(fault->kind)},
          {"program", to_json(fault->program)},
          {"line", fault->line},
          {"offset", or_null(fault->offset)}};
}

Json to_json(const sf::ListedLine& line, const std::optional<sf::ValueRange>& range) {
  Json callers = Json::array();
  for (const sf::SourceLocation& call : line.callers)
    callers.push_back({{"file", call.file}, {"line", call.line}, {"column", call.column}});
  return {{"file", line.file},
          {"line", line.number},
          {"callers", callers},
          {"label", line.label.empty() ? Json() : Json(line.label)},
          {"low", range ? Json(range->low) : Json()},
          {"high", range ? Json(range->high) : Json()}};
}

void print_json(const Json& json) {
  std::string text = json.dump(0, ' ', false, Json::error_handler_t::replace);
  boost::replace_all(text, ",\n", ", ");
  std::erase(text, '\n');
  fmt::print("{}\n", text);
}

}  // namespace sfjit::cli
