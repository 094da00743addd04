// Chooses a kernel's tile, and makes its launches.
#include "tools/fuzz/generator.hpp"

#include <algorithm>

#include "tools/fuzz/codecs.hpp"
#include "tools/fuzz/idioms.hpp"
#include "tools/fuzz/sums.hpp"

namespace sfjit::fuzz {
namespace {

sf::Shape choose_tile(Random& random, const GeneratorLimits& limits, bool thread_style) {
  if (random.percent(limits.huge_chance)) {
    if (thread_style) return random.pick<sf::Shape>({{1024}, {32, 32}, {4, 16, 16}, {1023}});
    return random.pick<sf::Shape>(
        {{16384}, {16383}, {128, 128}, {8192, 2}, {2, 8191}, {4, 64, 64}, {4096}});
  }
  sf::Shape tile(random.pick({thread_style ? 1 : 0, 1, 1, 1, 1, 2, 2, 2, 2, 3}));
  do {
    for (std::int64_t& size : tile)
      size = random.pick({1,  2,  3,  4,  5,  7,  8,  8,  9,   15,  16,  16, 17,
                          31, 32, 32, 33, 48, 63, 64, 65, 100, 128, 257, 512});
  } while (ir::Shape(tile).lanes() > limits.usual_lanes);
  return tile;
}

/// Lays the buffers out in blocks of memory: apart, on top of one another, or shifted a little.
void place_buffers(Random& random, const GeneratorLimits& limits, const Layout& layout,
                   const std::array<std::int64_t, buffer_count>& sizes, Launch& launch) {
  const bool overlap = random.percent(limits.overlap_chance);
  std::vector<std::int64_t> block_sizes;
  std::vector<ElementType> types;
  for (const std::int64_t size : sizes) {
    const ElementType type = layout.types[launch.arguments.size()];
    CaseArgument buffer{size, std::ssize(block_sizes), 0};
    if (overlap && buffer.block > 0 && random.percent(70)) {
      const std::int64_t other = random.between(0, buffer.block - 1);
      if (types[other] == type) buffer.block = other;
    }
    if (buffer.block == std::ssize(types)) types.push_back(type);
    if (overlap && random.percent(50))
      buffer.start =
          random.pick<std::int64_t>({1, 2, 15, 33, size / 2, std::max<std::int64_t>(size - 1, 0)});
    block_sizes.resize(std::max(std::ssize(block_sizes), buffer.block + 1));
    block_sizes[buffer.block] = std::max(block_sizes[buffer.block], buffer.start + size);
    launch.arguments.push_back(buffer);
  }
  for (std::size_t block = 0; block < types.size(); ++block)
    launch.memory.push_back(generate_memory(random, types[block], block_sizes[block]));
}

/// Narrow ranges are proved, and wide ones reach the rules for clamping, wrapping and faults.
domains::Span choose_range(Random& random, ElementType type) {
  const int bits =
      std::min(8 * size_in_bytes(type), random.pick({2, 4, 9, 13, 15, 16, 16, 32, 64}));
  const auto end = [&] { return random.percent(15) ? random.edge_code() : random.any_int(bits); };
  const std::int64_t first = end();
  const std::int64_t second = random.pick<std::int64_t>({end(), end(), ~first, ~first, 0, first});
  return domains::Span{std::min(first, second), std::max(first, second)}.clamped(
      domains::Span::of(value_range(type)));
}

void add_ranges(Random& random, const GeneratorLimits& limits, const ir::Kernel& kernel,
                Launch& launch) {
  for (std::size_t at = 0; at < launch.arguments.size(); ++at) {
    const auto& [name, kind, type] = kernel.parameters[at];
    CaseArgument& argument = launch.arguments[at];
    if (kind != ir::ParameterKind::integer) {
      if (random.percent(limits.range_chance)) argument.range = choose_range(random, type);
    } else if (random.percent(limits.int_range_chance)) {
      const Interval near =
          Interval::of(argument.value) + Interval{random.between(-2, 0), random.between(0, 2)};
      argument.range = domains::Span::of(near.meet({}));
    }
  }
}

}  // namespace

MemoryBlock generate_memory(Random& random, ElementType type, std::int64_t size) {
  const int bits = 8 * size_in_bytes(type), edge_chance = random.pick({0, 0, 5, 30, 100});
  // Wide memory that holds small ints takes the helpers' short routes.
  const int used_bits = std::min(bits, random.pick({3, 9, 13, 16, 16, 16, 20, 32, 47, 64}));
  // Borrowed memory may hold -32768 even among codes.
  const int lowest_chance = random.pick({10, 10, 10, 95});
  MemoryBlock block{type, std::vector<std::int64_t>(size)};
  for (std::int64_t& element : block.elements) {
    element = random.any_int(used_bits);
    if (!random.percent(edge_chance)) continue;
    element = used_bits > 16                  ? random.edge_int()
              : random.percent(lowest_chance) ? INT16_MIN
                                              : random.edge_code();
    element = element << (64 - bits) >> (64 - bits);
  }
  return block;
}

Launch generate_launch(Random& random, const GeneratorLimits& limits, const Layout& layout) {
  Launch launch{{layout.lanes() > limits.usual_lanes ? random.between(1, 2)
                                                     : random.between(1, limits.most_programs)}};
  if (layout.has_small_programs)
    launch.grid.x =
        random.between(1, layout.tile.empty() ? 30 : limits.small_programs_lanes / layout.lanes());
  if (layout.grid_axes > 1)
    launch.grid = {random.pick({1, 2, 2, 2, 3}), random.between(1, 2),
                   layout.grid_axes > 2 ? random.between(1, 2) : 1};
  launch.guard_after = random.percent(70);
  launch.threads = random.percent(layout.independent ? 90 : 50) ? 2 : 1;

  const std::int64_t covered =
      layout.lanes() * (launch.grid.x + 2 * (launch.grid.y - 1) + 4 * (launch.grid.z - 1));
  const bool has_sum = !layout.summed.empty();
  const std::int64_t count =
      has_sum ? sum_reach
              : random.pick<std::int64_t>({covered, covered - 1, random.between(0, covered),
                                           2 * covered + 40, 3 * covered + 40});
  std::array<std::int64_t, buffer_count> sizes{};
  const std::int64_t reached =
      layout.needs_long_buffers() ? idiom_reach * covered + idiom_margin : covered;
  for (std::int64_t& size : sizes)
    size = has_sum ? count : std::max(reached, count) + random.pick({0, 0, 1, 31, 64});
  if (random.percent(limits.short_buffer_chance / (has_sum ? 3 : 1))) {
    sizes[random.between(0, buffer_count - 1)] =
        random.pick<std::int64_t>({covered - 1, covered - 1, std::max<std::int64_t>(count - 1, 0),
                                   random.between(0, covered), random.between(0, covered), 0});
  }
  place_buffers(random, limits, layout, sizes, launch);
  if (has_sum && random.percent(limits.bounds_chance)) move_to_bounds(random, layout, launch);
  if (layout.is_codec && random.percent(limits.headroom_chance)) move_to_headroom(random, launch);

  const std::int64_t stride = random.pick({1, 1, 1, 0, 2, 3, -1, -2});
  const std::int64_t pitch =
      layout.columns() +
      random.pick<std::int64_t>({0, 0, 0, 1, 5, -1, -layout.columns(), -2 * layout.columns()});
  const std::int64_t wild = random.percent(60) ? random.edge_int() : random.between(-40, 40);
  const std::int64_t code =
      random.percent(50) ? random.edge_code() : random.between(-sf::max_code, sf::max_code);
  for (const std::int64_t scalar :
       {count, stride, random.percent(3) ? random.edge_int() : pitch, wild, code})
    launch.arguments.push_back({scalar});
  return launch;
}

Case generate(std::uint64_t seed, std::uint64_t index, const GeneratorLimits& limits) {
  Random random(seed, index);
  Layout layout;
  layout.thread_style = random.percent(limits.thread_style_chance);
  layout.tile = choose_tile(random, limits, layout.thread_style);
  layout.grid_axes = layout.lanes() > limits.usual_lanes ? 1 : random.pick({1, 1, 1, 1, 2, 3});
  layout.independent = random.percent(limits.independent_chance);
  const bool is_usual = layout.lanes() <= limits.usual_lanes;
  if (is_usual && random.percent(limits.sum_chance))
    layout.summed = choose_summed_axes(random, layout.lanes());
  layout.has_idioms = is_usual && layout.summed.empty() && random.percent(limits.idiom_chance);
  if (layout.has_idioms && random.percent(25))
    layout.tile = random.pick<sf::Shape>({{32}, {64}, {8, 16}, {5, 24}, {16, 32}});
  if (random.percent(limits.small_programs_chance)) {
    layout = {.tile = random.pick<sf::Shape>({{}, {}, {2}, {3}, {8}, {17}, {32}, {2, 3}, {4, 4}}),
              .has_small_programs = true};
  }
  if (random.percent(limits.codec_chance))
    layout = {.tile = {random.pick({16, 32, 48, 64, 64, 96, 128, 256})}, .is_codec = true};
  if (random.percent(limits.int_memory_chance) && !layout.has_small_programs) {
    const ElementType usual = random.pick(
        {ElementType::int16, ElementType::int16, ElementType::int32, ElementType::int64});
    for (ElementType& type : layout.types)
      type = random.percent(65) ? usual : random.pick(all_element_types);
  }
  Case generated{generate_kernel(random, limits, layout)};
  for (int launch = 0; launch < limits.launches; ++launch)
    generated.launches.push_back(generate_launch(random, limits, layout));
  for (int launch = 0; launch < std::min(limits.proofs, limits.launches); ++launch)
    add_ranges(random, limits, generated.kernel, generated.launches[launch]);
  return generated;
}

}  // namespace sfjit::fuzz
