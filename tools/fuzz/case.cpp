#include "tools/fuzz/case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "files/errors.hpp"
#include "files/text.hpp"
#include "ir/text.hpp"
#include "tools/common/emulated_library.hpp"

namespace sfjit::fuzz {
namespace {

using Json = nlohmann::ordered_json;
using files::reject;

constexpr const char* format_name = "sfjit-fuzz reproducer";

Json to_json(const Launch& launch) {
  Json arguments = Json::array(), ranges = Json::array();
  for (const CaseArgument& argument : launch.arguments) {
    ranges.push_back(argument.range ? Json{argument.range->low, argument.range->high} : Json());
    arguments.push_back(
        argument.is_buffer()
            ? Json{{"memory", argument.block}, {"start", argument.start}, {"size", argument.value}}
            : Json(argument.value));
  }
  Json memory = Json::array();
  for (const MemoryBlock& block : launch.memory) memory.push_back(block.elements);
  Json json{{"grid", {launch.grid.x, launch.grid.y, launch.grid.z}},
            {"threads", launch.threads},
            {"guard", launch.guard_after ? "after" : "before"},
            {"arguments", arguments},
            {"memory", memory}};
  if (!std::ranges::all_of(ranges, &Json::is_null)) json["ranges"] = ranges;
  return json;
}

class Reader {
 public:
  explicit Reader(const std::string& name) : name_(name) {}

  Case read(const Json& json) const {
    if (!json.is_object() || json.value("format", "") != format_name)
      reject("{}: this is no {}", name_, format_name);
    if (const std::int64_t version = integer(json.at("version"), "the version");
        version < 1 || version > reproducer_version) {
      reject("{}: this is version {} of the format, and this sfjit reads versions 1 to {}", name_,
             version, reproducer_version);
    }
    const auto lines = json.at("ir").get<std::vector<std::string>>();
    Case saved{ir::parse(fmt::format("{}\n", fmt::join(lines, "\n")), name_ + " (its IR)")};
    saved.finding = json.value("finding", "");
    saved.backend = json.at("backend") == "interp"                     ? sf::Backend::interp
                    : is_second(json.at("backend"), "jit", "portable") ? sf::Backend::portable
                                                                       : sf::Backend::jit;
    saved.core = json.value("target", "");
    if (!saved.core.empty() && std::ranges::count(tools::emulated_cores, saved.core) == 0)
      reject("{}: the target must be one of {}", name_, fmt::join(tools::emulated_cores, ", "));
    for (const Json& each : json.at("launches"))
      saved.launches.push_back(launch(each, saved.kernel));
    return saved;
  }

 private:
  std::int64_t integer(const Json& json, std::string_view what, std::int64_t low = INT64_MIN,
                       std::int64_t high = INT64_MAX) const {
    const bool fits =
        json.is_number_integer() && !(json.is_number_unsigned() && json.get<std::int64_t>() < 0);
    if (!fits || json.get<std::int64_t>() < low || json.get<std::int64_t>() > high) {
      reject("{}: {} must be an integer in {}..{}", name_, what, low, high);
    }
    return json.get<std::int64_t>();
  }

  bool is_second(const Json& json, const char* first, const char* second) const {
    const auto word = json.get<std::string>();
    if (word != first && word != second)
      reject("{}: '{}' should be '{}' or '{}'", name_, word, first, second);
    return word == second;
  }

  CaseArgument argument(const Json& json, const ir::Parameter& parameter,
                        const Launch& launch) const {
    const std::string what = fmt::format("the argument '{}'", parameter.name);
    if (parameter.kind == ir::ParameterKind::integer) return {integer(json, what)};
    if (parameter.kind == ir::ParameterKind::sf16)
      return {integer(json, what, -INT16_MAX, INT16_MAX)};
    const std::int64_t block =
        integer(json.at("memory"), "the memory of " + what, 0, std::ssize(launch.memory) - 1);
    const std::int64_t room = std::ssize(launch.memory[block].elements),
                       start = integer(json.at("start"), "the start of " + what, 0, room);
    return {integer(json.at("size"), "the size of " + what, 0, room - start), block, start};
  }

  Launch launch(const Json& json, const ir::Kernel& kernel) const {
    const auto axis = [&](int at) {
      return integer(json.at("grid").at(at), "a grid axis", 1, limits::grid_axis);
    };
    Launch result{{axis(0), axis(1), axis(2)}};
    result.threads = static_cast<int>(integer(json.at("threads"), "threads", 1, INT16_MAX));
    result.guard_after = is_second(json.at("guard"), "before", "after");
    for (const Json& block : json.at("memory")) {
      std::vector<std::int64_t>& elements = result.memory.emplace_back().elements;
      for (const Json& element : block) elements.push_back(integer(element, "an element"));
    }
    const Json& arguments = json.at("arguments");
    if (arguments.size() != kernel.parameters.size())
      reject("{}: a launch needs {}", name_, counted(kernel.parameters.size(), "argument"));
    for (std::size_t at = 0; at < arguments.size(); ++at)
      result.arguments.push_back(argument(arguments.at(at), kernel.parameters[at], result));
    set_types(kernel, result);
    for (std::size_t at = 0; json.contains("ranges") && at < arguments.size(); ++at)
      result.arguments[at].range = range(json.at("ranges").at(at), kernel.parameters[at]);
    return result;
  }

  std::optional<domains::Span> range(const Json& json, const ir::Parameter& parameter) const {
    if (json.is_null()) return std::nullopt;

    const std::string what = fmt::format("each end of the range of '{}'", parameter.name);
    const auto [least, most] = parameter.kind == ir::ParameterKind::integer
                                   ? domains::Span()
                                   : domains::Span::of(value_range(parameter.element));
    const std::int64_t low = integer(json.at(0), what, least, most);
    return domains::Span{low, integer(json.at(1), what, low, most)};
  }

  /// A block of memory has the type of the buffers that lie in it.
  void set_types(const ir::Kernel& kernel, Launch& launch) const {
    std::map<std::int64_t, ElementType> types;
    for (std::size_t at = 0; at < launch.arguments.size(); ++at) {
      if (!launch.arguments[at].is_buffer()) continue;
      const std::int64_t number = launch.arguments[at].block;
      MemoryBlock& block = launch.memory[number];
      block.type = kernel.parameters[at].element;
      if (types.try_emplace(number, block.type).first->second != block.type)
        reject("{}: buffers of different types lie in the memory {}", name_, number);
      const Interval range = Interval::of_bits(8 * size_in_bytes(block.type));
      for (const std::int64_t element : block.elements) {
        integer(element, block.type == ElementType::sf16 ? "a code" : "an element",
                static_cast<std::int64_t>(range.low), static_cast<std::int64_t>(range.high));
      }
    }
  }

  const std::string& name_;
};

}  // namespace

std::size_t op_count(const ir::Kernel& kernel) {
  return std::ranges::count_if(kernel.ops, &ir::Op::is_listed);
}

std::string to_reproducer(const Case& saved) {
  std::vector<std::string> lines, launches;
  // With the locations, by which reroll knows the steps of a short host loop.
  std::istringstream text(ir::print(saved.kernel));
  for (std::string line; std::getline(text, line);) lines.push_back(Json(line).dump());
  launches.reserve(saved.launches.size());
  for (const Launch& launch : saved.launches) launches.push_back(to_json(launch).dump());
  // One line of IR, and one launch, on each line of the file.
  return fmt::format(R"({{
  "format": "{}",
  "version": {},
  "finding": {},
  "backend": "{}",{}
  "ir": [
    {}
  ],
  "launches": [
    {}
  ]
}}
)",
                     format_name, reproducer_version,
                     Json(saved.finding).dump(-1, ' ', false, Json::error_handler_t::replace),
                     to_string(saved.backend),
                     saved.core.empty() ? "" : fmt::format("\n  \"target\": \"{}\",", saved.core),
                     fmt::join(lines, ",\n    "), fmt::join(launches, ",\n    "));
}

Case from_reproducer(std::string_view text, const std::string& name) {
  const auto check_depth = [&](int depth, Json::parse_event_t, const Json&) {
    if (depth > limits::nesting)
      reject("{}: the JSON nests deeper than the limit of {}", name, limits::nesting);
    return true;
  };
  try {
    return Reader(name).read(Json::parse(plain_text(text), check_depth));
  } catch (const Json::exception& error) {
    reject("{}: {}", name, error.what());
  }
}

}  // namespace sfjit::fuzz
