// Runs conformance cases as firmware, on each core. A case that is refused before its launch has no
// library, and is left out.
//
// usage: sfjit-conformance STEP CASES.jsonl...    It takes one case in each STEP.
#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "sfjit/sfjit.hpp"
#include "tools/common/emulated_library.hpp"

namespace {

using nlohmann::json;
using sfjit::tools::EmulatedLibrary;

sf::Dim3 extent_of(std::vector<std::int64_t> axes) {
  axes.resize(3, 1);
  return {axes[0], axes[1], axes[2]};
}

sf::Buffer buffer_of(const json& argument) {
  const int bits = argument.value("bits", 16);
  using enum sf::ElementType;
  sf::Buffer ints = sf::Device().upload_ints(argument["codes"].get<std::vector<std::int64_t>>(),
                                             bits == 16   ? int16
                                             : bits == 32 ? int32
                                                          : int64);
  if (argument.contains("bits")) return ints;
  // An upload of codes would turn -32768 into -32767.
  const sf::Buffer codes = sf::Device().alloc({ints.size()});
  std::copy_n(ints.data(), ints.size(), codes.data());
  return codes;
}

json elements_of(const sf::Buffer& buffer) {
  if (buffer.element_type() != sf::ElementType::sf16) return buffer.ints();
  return std::vector(buffer.data(), buffer.data() + buffer.size());
}

/// In the form of a case's `expect`.
json outcome_of(const sfjit::tools::CallResult& result) {
  json outcome;
  if (const auto* counters = std::get_if<sf::Counters>(&result)) {
    for (const auto& [name, member] : sf::counter_fields)
      outcome["counters"][name] = counters->*member;
    outcome["cycles"] = counters->cycles();
  } else if (const auto* fault = std::get_if<sf::Fault>(&result)) {
    const auto [x, y, z] = fault->program;
    outcome["fault"] = {{"kind", to_string(fault->kind)},
                        {"program", {x, y, z}},
                        {"line", fault->line},
                        {"offset", fault->offset ? json(*fault->offset) : json()}};
  }
  return outcome;
}

/// Null if it does not fit the board.
json run(const json& tested, const char* core) {
  const json& given = tested["args"];
  std::map<std::string, sf::Buffer> buffers;
  EmulatedLibrary::Call call{extent_of(tested["grid"])};
  for (const auto& [name, argument] : given.items()) {
    if (!argument.contains("codes")) continue;
    const sf::Buffer& own = buffers[name] = buffer_of(argument);
    call.memory.emplace_back(static_cast<std::byte*>(own.address()),
                             own.size() * size_in_bytes(own.element_type()));
  }
  std::vector<sf::Argument> arguments;
  std::map<std::string, sfjit::tools::CArgument> in_c;
  for (const auto& [name, argument] : given.items()) {
    if (argument.is_number()) {
      arguments.push_back(sf::arg(name, in_c[name].value = argument));
    } else if (argument.contains("code")) {
      arguments.push_back(
          sf::arg(name, sf::Scalar::from_code(in_c[name].value = argument["code"])));
    } else {
      const sf::Buffer& buffer = buffers.at(argument.value("alias", name));
      arguments.push_back(sf::arg(name, buffer));
      in_c[name] = {buffer.address(), buffer.size()};
    }
  }

  sf::Launch how{.grid = call.grid};
  if (tested.contains("block")) how.block = extent_of(tested["block"]);
  const sf::Trace trace = sf::Module::from_source(tested["source"].get<std::string>())
                              .kernel(tested["kernel"].get<std::string>())
                              .tune(how, arguments);
  const sf::Signature signature = trace.signature();
  for (const auto& parameter : signature.parameters)
    call.arguments.push_back(in_c.at(parameter.name));
  EmulatedLibrary library(trace.compile({"kernel", core}), core,
                          sfjit::tools::caller_of(signature));
  if (!library.fits(call)) return nullptr;
  json outcome = outcome_of(library.run({&call, 1})[0].result);
  for (const auto& [name, buffer] : buffers) outcome["buffers"][name] = elements_of(buffer);
  return outcome;
}

std::string first_difference(json expected, const json& outcome) {
  expected.erase("error");  // a library has no policy
  const json wanted = expected.flatten(), got = outcome.flatten();
  for (const auto& [place, value] : wanted.items()) {
    if (!value.is_null() && got.value(place, json()) != value)
      return fmt::format("{} is {}, and not {}", place, got.value(place, json()).dump(),
                         value.dump());
  }
  return "";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int step = std::stoi(words.at(0));
  const sf::PolicyScope count_only(sf::Policy::all(sf::Action::ignore));
  int cases = 0, passed = 0, failed = 0, too_large = 0;
  for (const std::string& path : std::span(words).subspan(1)) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      const json tested = json::parse(line);
      if (!tested["expect"].contains("buffers") || cases++ % step != 0) continue;
      for (const char* core : sfjit::tools::emulated_cores) {
        const json outcome = run(tested, core);
        const std::string difference =
            outcome.is_null() ? "" : first_difference(tested["expect"], outcome);
        if (!difference.empty())
          fmt::print("FAIL {} on {}: {}\n", tested["name"].dump(), core, difference);
        ++(outcome.is_null() ? too_large : difference.empty() ? passed : failed);
      }
    }
  }
  fmt::print("{} passed, {} failed, {} too large for the board\n", passed, failed, too_large);
  return failed > 0 || passed == 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
