#include "test/support/samples.hpp"

#include <map>
#include <random>

#include "ir/text.hpp"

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

}  // namespace test
