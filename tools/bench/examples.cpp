// The kernels of the worked examples, from the source tree and at the examples' own sizes.
#include <stdexcept>
#include <variant>

#include "files/buffers.hpp"
#include "sfjit/sfjit.hpp"
#include "tools/bench/reports.hpp"

namespace sfjit::bench {
namespace {

struct Example {
  std::string name;  // the kernel's, then perhaps a colon and a remark
  const char* file;
  sf::Dim3 grid;
  std::vector<std::variant<sf::Buffer, std::int64_t, const char*>> values;

  sf::Kernel kernel() const {
    return sf::Module::from_file(std::filesystem::path(SFJIT_EXAMPLES) / file)
        .kernel(name.substr(0, name.find(':')));
  }
  std::vector<sf::Argument> arguments() const {
    std::vector<sf::Argument> all;
    for (const auto& each : values)
      std::visit([&](const auto& value) { all.emplace_back(value); }, each);
    return all;
  }
};

sf::Buffer noise(std::int64_t size, int largest) {
  return files::random_buffer({size}, size, largest);
}
sf::Buffer zeros(std::int64_t size, sf::ElementType type = sf::ElementType::sf16) {
  return files::new_buffer({size}, type);
}

std::vector<Example> examples() {
  using enum sf::ElementType;
  constexpr const char *chain = "audio/chain.sfk", *layers = "transformer/layers.sfk";
  constexpr std::int64_t frames = 256, tokens = 64, width = 128, hidden = 512, words = 256;
  // Even noise with the deviations that the transformer's tensors have.
  constexpr int activation = 7000, weight = 10000;
  const auto linear = [&](const char* name, std::int64_t inputs, std::int64_t outputs,
                          const char* then) {
    return Example{
        name,
        layers,
        outputs / 64,
        {noise(tokens * inputs, activation), noise(inputs * outputs, weight), zeros(outputs, int32),
         zeros(tokens * outputs), inputs, outputs, 3, -1, 3, then}};
  };
  return {
      {"cascade", chain, 1, {noise(frames, 20000), zeros(frames), zeros(10, int64), frames, 8000}},
      {"decimate", chain, 1, {noise(frames, 20000), zeros(frames / 2), zeros(64), frames}},
      {"limit",
       chain,
       1,
       {noise(frames / 2, 30000), zeros(frames / 2), zeros(1, int32), frames / 2}},
      {"fft", "audio/fft.sfk", 1, {noise(512, 30000), zeros(1024)}},
      {"layer_norm",
       layers,
       tokens / 16,
       {noise(tokens * width, activation), noise(width, 20000), noise(width, 800),
        zeros(tokens * width), width, 4, 1, 3}},
      linear("linear:128x384", width, 3 * width, "store"),
      linear("linear:128x512,gelu", width, hidden, "gelu"),
      linear("linear:512x128,add", hidden, width, "add"),
      {"attention",
       layers,
       4,
       {noise(tokens * 3 * width, activation), zeros(tokens * width), tokens, 32, 3}},
      {"argmax",
       layers,
       tokens / 16,
       {noise(tokens * words, activation), zeros(tokens, int32), words}}};
}

Row race_example(const Example& example, int rounds) {
  const sf::Kernel kernel = example.kernel();
  const std::vector<sf::Argument> arguments = example.arguments();
  if (const auto difference = kernel.check({example.grid}, arguments))
    throw std::runtime_error(example.name + ": " + *difference);

  const auto on_backend = [&](sf::Backend backend) {
    return [&, backend] {
      return kernel.launch({.grid = example.grid, .backend = backend, .threads = 1}, arguments)
          .time.launch;
    };
  };
  const std::vector<double> best =
      race({on_backend(sf::Backend::jit), on_backend(sf::Backend::portable),
            on_backend(sf::Backend::interp)},
           rounds, streak);
  return {example.name, {best[0], best[1] / best[0], best[2] / best[0]}};
}

}  // namespace

Table worked_examples(const Settings& settings) {
  Table table{"examples",
              "The worked examples' kernels: launch time on one thread, and how many times as long "
              "the other backends take",
              {"jit_us", "x_portable", "x_interp"}};
  for (const Example& example : examples()) {
    if (settings.wants(example.name)) table.rows.push_back(race_example(example, settings.rounds));
  }
  return table;
}

std::vector<Row> race_reports_of_examples(const Settings& settings) {
  std::vector<Row> rows;
  for (const Example& example : examples()) {
    if (!settings.wants("example " + example.name)) continue;
    rows.push_back(race_reports("example " + example.name, example.kernel(), {example.grid},
                                example.arguments(), settings.rounds));
  }
  return rows;
}

}  // namespace sfjit::bench
