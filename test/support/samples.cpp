#include "test/support/samples.hpp"

#include <map>
#include <random>

#include "ir/text.hpp"
#include "tools/fuzz/trial.hpp"

namespace test {

Codes noise(unsigned seed) {
  std::minstd_rand random(seed);
  Codes values(1 << 17);
  for (std::int16_t& code : values)
    code = static_cast<std::int16_t>(static_cast<int>(random() % 65535) - sf::max_code);
  return values;
}

std::vector<sf::Argument> sample_arguments(const sf::Kernel& kernel) {
  static const std::map<std::string, sf::Buffer> buffers{
      {"x", codes(noise('x'))}, {"y", codes(noise('y'))}, {"out", codes(noise('o'))}};
  std::vector<sf::Argument> arguments;
  for (const std::string& name : kernel.parameters()) {
    if (buffers.contains(name)) {
      arguments.emplace_back(buffers.at(name));
    } else if (name == "a") {
      arguments.emplace_back(0.75);
    } else {
      arguments.emplace_back(100);
    }
  }
  return arguments;
}

sfjit::ir::Kernel sample_ir(const sf::Kernel& kernel) {
  return sfjit::ir::parse(kernel.trace({}, sample_arguments(kernel)).emit(sf::Form::ir), "ir");
}

std::string difference_on(const char* core, const sf::Kernel& kernel) {
  using namespace sfjit;
  fuzz::Case tested{.kernel = sample_ir(kernel), .launches = {{.grid = 2}}, .core = core};
  fuzz::Launch& launch = tested.launches[0];
  for (const ir::Parameter& parameter : tested.kernel.parameters) {
    if (parameter.kind != ir::ParameterKind::buffer) {
      launch.arguments.push_back({100});
      continue;
    }
    Codes codes = noise(parameter.name[0]);
    for (std::size_t at = 3; at < codes.size(); at += 37) codes[at] = INT16_MIN;
    launch.arguments.push_back({std::ssize(codes), std::ssize(launch.memory)});
    launch.memory.push_back({.elements = {codes.begin(), codes.end()}});
  }
  const fuzz::Verdict verdict = fuzz::run_trial(tested);
  return verdict.finding.empty() && verdict.coverage.launches == 0 ? "it does not fit the board"
                                                                   : verdict.finding;
}

}  // namespace test
