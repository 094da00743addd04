#include "tools/fuzz/scripts.hpp"

#include <fmt/format.h>

#include "ir/text.hpp"
#include "tools/fuzz/generator.hpp"

namespace sfjit::fuzz {
namespace {

using Role = Script::Role;

/// A kernel, and launches of it whose buffers are yet to be chosen.
struct Source {
  sf::Kernel kernel;
  Case generated;
};

Source usual_source(Random& random) {
  const GeneratorLimits limits{.launches = 3,
                               .most_statements = 6,
                               .long_chance = 0,
                               .huge_chance = 0,
                               .unguarded_chance = 0,
                               .short_buffer_chance = 4,
                               .proofs = 0};
  Case generated = generate(random.any_int(64), 0, limits);
  return {sf::Kernel::from_ir(ir::print(generated.kernel)), std::move(generated)};
}

/// One that fills its output, or just fails to, which decides whether that must be cleared first.
Source filling_source(Random& random) {
  const std::int64_t rows = random.between(1, 3), columns = random.pick({1, 2, 5, 16, 33}),
                     trips = random.between(1, 3), programs = random.between(1, 3),
                     size = rows * columns * trips * programs;
  const auto nearly = [&](std::int64_t value) {
    return value + (random.percent(12) ? random.pick({-1, 1}) : 0);
  };
  const std::string mask = random.pick<std::string>(
      {"i < n", "(i < n) & (i >= 0)", "n > i", "(i < n) & (i != 3)",
       fmt::format("(i < n) & (c < {})", nearly(columns)),
       fmt::format("(i < n) & (r + c <= {})", nearly(rows + columns - 2)),
       "(i < n) & (x[c] > -0.5)", fmt::format("(i < n) & (t < {})", nearly(trips)),
       fmt::format("(i < n) & (i >= {})", nearly(0))});
  const std::string text = fmt::format(
      "@sf.jit\ndef fill(x, out, n):\n"
      "    r, c = sf.arange(0, {})[:, None], sf.arange(0, {})\n"
      "    def body(t, _):\n"
      "        i = sf.program_id(0) * {} + t * {} + r * {} + c\n"
      "        sf.store(out + {}, x[c] * 0.5 + 0.25, {})\n"
      "    sf.fori_loop(0, {}, body, None)\n",
      rows, columns, nearly(rows * columns * trips), nearly(rows * columns), nearly(columns),
      random.pick<std::string>({"i", "i", "i", "(n - 1 - i)", "(i // 2 * 2)"}), mask,
      random.pick<std::string>({std::to_string(trips), std::to_string(trips),
                                fmt::format("sf.to_code(x[0]) % {}", trips + 1)}));
  const sf::Kernel kernel = sf::Module::from_source(text).kernel();
  const sf::Buffer any;
  Source source{kernel, {ir::parse(kernel.trace({}, any, any, 0).emit(sf::Form::ir), "fill")}};
  source.generated.launches.push_back(
      {programs, {}, {{columns, 0}, {size, 0}, {size - (random.percent(15) ? 1 : 0)}}});
  return source;
}

/// A layer of a network, whose weights the back end packs and bounds where they are a constant.
Source layer_source(Random& random) {
  const std::int64_t rows = random.pick({1, 2, 5, 16}), columns = random.pick({1, 7, 16, 24, 40}),
                     depth = random.pick({1, 3, 8, 17, 32, 70}), trips = random.between(1, 3),
                     programs = random.between(1, 3),
                     width = columns * programs - random.between(0, 1),
                     height = depth * trips - random.between(0, 1);
  const ElementType type = random.pick({ElementType::sf16, ElementType::sf16, ElementType::int16,
                                        ElementType::int32, ElementType::int64});
  const std::string text = fmt::format(
      "@sf.jit\ndef layer(x, w, out):\n"
      "    r, c = sf.arange(0, {0})[:, None], sf.program_id(0) * {1} + sf.arange(0, {1})\n"
      "    def body(t, total):\n"
      "        k = t * {2} + sf.arange(0, {2})\n"
      "        a = sf.to_code(sf.load(x + r * {4} + k, k < {4}))\n"
      "        b = {9}(sf.load(w + {6}, (k[:, None] < {4}) & (c < {3})))\n"
      "        return sf.dot(a, {7}, total)\n"
      "    total = sf.fori_loop(0, {5}, body, sf.zeros(({0}, {1}), dtype=sf.int64))\n"
      "    sf.store(out + r * {3} + c, sf.narrow(total, {8}), c < {3})\n",
      rows, columns, depth, width, height, trips,
      random.percent(60) ? fmt::format("k[:, None] * {} + c", width)
                         : fmt::format("k[:, None] + c * {}", height),
      random.pick<std::string>({"b", "b", "b >> 4", "b >> 9", "-abs(b)", "b * 3 + 1"}),
      random.between(10, 20), type == ElementType::sf16 ? "sf.to_code" : "");
  const sf::Kernel kernel = sf::Module::from_source(text).kernel();
  const sf::Buffer any, weights = sf::Device().alloc({1}, type);
  Source source{kernel,
                {ir::parse(kernel.trace({}, any, weights, any).emit(sf::Form::ir), "layer")}};
  source.generated.launches.push_back(
      {programs,
       {},
       {{rows * height, 0},
        {std::max<std::int64_t>(height * width - (random.percent(5) ? 1 : 0), 0), 0},
        {rows * width, 0}}});
  return source;
}

void shrink(const sf::Buffer& buffer, int bits) {
  for (std::int64_t at = 0; const std::int64_t element : buffer.ints())
    write_element(buffer.element_type(), buffer.address(), at++,
                  element % (std::int64_t{1} << bits));
}

class ScriptWriter {
 public:
  explicit ScriptWriter(Random& random) : random_(random) {}

  Script write() && {
    std::vector<Source> sources;
    for (std::int64_t count = random_.between(1, 3); count > 0; --count)
      sources.push_back(
          random_.pick({filling_source, layer_source, usual_source, usual_source})(random_));
    for (std::int64_t count = random_.between(1, 7); count > 0; --count)
      add_launch(sources[random_.between(0, std::ssize(sources) - 1)]);

    for (std::size_t at = 0; at < script_.memories.size(); ++at) {
      const std::int64_t size = script_.memories[at].contents.size(),
                         start = random_.between(0, size);
      const bool is_last = script_.outputs.empty() && at + 1 == script_.memories.size();
      if (is_last || random_.percent(is_writable(at) ? 45 : 5))
        script_.outputs.push_back({at, 0, size});
      if (random_.percent(10))
        script_.outputs.push_back({at, start, random_.between(0, size - start)});
    }
    return std::move(script_);
  }

 private:
  bool is_writable(std::size_t memory) const {
    return script_.memories[memory].role > Role::constant;
  }

  Script::Slice slice_for(ElementType type, std::int64_t size, bool is_stored) {
    for (int attempt = 0; attempt < 6 && !script_.memories.empty(); ++attempt) {
      const std::size_t at = random_.between(0, std::ssize(script_.memories) - 1);
      const sf::Buffer& contents = script_.memories[at].contents;
      if (contents.element_type() != type || contents.size() < size ||
          (is_stored && !is_writable(at)) || random_.percent(is_stored ? 80 : 40))
        continue;
      return {at, random_.percent(60) ? 0 : random_.between(0, contents.size() - size), size};
    }
    const Role role =
        is_stored
            ? random_.pick({Role::state, Role::zeros, Role::zeros, Role::zeros, Role::uploaded})
            : random_.pick({Role::input, Role::input, Role::constant, Role::constant, Role::zeros});
    const std::int64_t room =
        size + (random_.percent(75) ? 0 : random_.pick<std::int64_t>({1, 17, size}));
    script_.memories.push_back({role, random_contents(random_, type, room)});
    // The back end gets a constant's bound, which may fit narrower lanes than its type does.
    if (role == Role::constant && random_.percent(50))
      shrink(script_.memories.back().contents, random_.pick({1, 4, 9, 15, 16, 31}));
    return {script_.memories.size() - 1, random_.percent(70) ? 0 : room - size, size};
  }

  void add_launch(const Source& source) {
    const ir::Kernel& kernel = source.generated.kernel;
    const Launch& given =
        source.generated.launches[random_.between(0, std::ssize(source.generated.launches) - 1)];
    Script::Launch launch{
        source.kernel,
        {given.grid, kernel.block ? sf::Extent(*kernel.block) : sf::Extent(), sf::Backend::interp}};
    const std::vector<bool> is_stored = kernel.parameters_with(ir::Opcode::store);
    for (std::size_t at = 0; const auto& [name, kind, type] : kernel.parameters) {
      const std::int64_t value = given.arguments[at].value;
      if (kind == ir::ParameterKind::buffer) {
        launch.arguments.emplace_back(slice_for(type, value, is_stored[at]));
      } else {
        launch.arguments.emplace_back(
            kind == ir::ParameterKind::sf16 ? sf::Argument(sf::Scalar::from_code(value)) : value);
      }
      ++at;
    }
    script_.launches.push_back(std::move(launch));
  }

  Random& random_;
  Script script_;
};

}  // namespace

sf::Buffer random_contents(Random& random, ElementType type, std::int64_t size) {
  const MemoryBlock block = generate_memory(random, type, size);
  const sf::Buffer buffer = sf::Device().alloc({size}, type);
  for (std::int64_t at = 0; at < size; ++at)
    write_element(type, buffer.address(), at, block.elements[at]);
  return buffer;
}

std::vector<sf::Buffer> Script::zeros_for(Role role) const {
  std::vector<sf::Buffer> zeros;
  for (const auto& [own, contents] : memories) {
    if (own != role) continue;
    zeros.push_back(role == Role::state
                        ? sf::state(contents.shape(), contents.element_type())
                        : sf::Device().alloc(contents.shape(), contents.element_type()));
  }
  return zeros;
}

std::vector<sf::Buffer> Script::run(
    std::span<const sf::Buffer> inputs, std::span<const sf::Buffer> state,
    const std::function<void(const sf::LaunchResult&)>& on_launch) const {
  std::vector<sf::Buffer> buffers;
  buffers.reserve(memories.size());
  auto next_input = inputs.begin(), next_state = state.begin();
  for (const auto& [role, contents] : memories) {
    buffers.push_back(role == Role::input      ? *next_input++
                      : role == Role::state    ? *next_state++
                      : role == Role::constant ? contents
                      : role == Role::uploaded
                          ? contents.copy()
                          : sf::Device().alloc(contents.shape(), contents.element_type()));
  }
  const auto buffer_of = [&](const Slice& slice) {
    return buffers[slice.memory].slice(slice.start, slice.start + slice.size);
  };

  for (const Launch& launch : launches) {
    std::vector<sf::Buffer> views;
    views.reserve(launch.arguments.size());  // the arguments point into it
    std::vector<sf::Argument> arguments;
    for (const auto& argument : launch.arguments) {
      const auto* const slice = std::get_if<Slice>(&argument);
      arguments.push_back(slice ? views.emplace_back(buffer_of(*slice))
                                : std::get<sf::Argument>(argument));
    }
    const sf::LaunchResult result = launch.kernel.launch(launch.how, arguments);
    if (on_launch) on_launch(result);
  }
  std::vector<sf::Buffer> results(outputs.size());
  std::ranges::transform(outputs, results.begin(), buffer_of);
  return results;
}

sf::Pipeline Script::record() const {
  sf::Recorder recorder("fuzzed");
  std::vector<sf::Buffer> inputs;
  for (const sf::Buffer& example : zeros_for(Role::input))
    inputs.push_back(recorder.input(fmt::format("x{}", inputs.size()), example));
  return recorder.finish(run(inputs, zeros_for(Role::state)));
}

Script generate_script(Random& random) { return ScriptWriter(random).write(); }

}  // namespace sfjit::fuzz
