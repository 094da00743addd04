#include "passes/pipeline.hpp"

#include <fmt/format.h>

#include "loops/printer.hpp"
#include "loops/verifier.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(loops::Function&);
  /// The features of a target without which it changes nothing.
  unsigned needs;
};

using Stage = std::span<const Pass>;

// clang-format off
#define PASS(name, ...) Pass{#name, name, __VA_OPT__(loops::__VA_ARGS__ |) 0U}
constexpr std::array before_fusion{
    PASS(hoist_checks),
    PASS(drop_clears),
};
constexpr std::array fusion{
    PASS(fuse_nests),
    PASS(forward_tiles),
    PASS(remove_dead_code),
    PASS(sink_loops),
};
constexpr std::array after_fusion{
    PASS(join_programs),
    PASS(join_rows),
    PASS(look_up_in_place),
    PASS(generate_contractions),
    PASS(split_rows),
    PASS(shrink_nests),
    PASS(split_edges),
    PASS(join_rows),
    PASS(tighten_ranges),
    PASS(choose_vector_axes),
    PASS(stage_transposes, shuffles),
    PASS(order_sums, out_of_order),
    PASS(open_nests),
    PASS(fuse_rows),
    PASS(cut_at_quotients),
    PASS(scalarize, out_of_order),
    PASS(vectorize),
    PASS(forward_vectors),
    PASS(hoist_loads),
    PASS(promote_tiles, shuffles),
    PASS(add_guards),
    PASS(narrow_recurrences, shuffles),
    PASS(use_headroom, shuffles),
    PASS(bound_sums),
    PASS(pair_products, pair_dots),
    PASS(split_sums),
    // The parts of a wide factor are narrow enough to pair.
    PASS(pair_products, pair_dots),
    PASS(lower_divisions),
    PASS(take_high_halves),
    PASS(narrow_lanes),
    PASS(select_instructions),
    PASS(chain_products, packed_halves),
    PASS(predict_clamps),
    PASS(sink_permutes, shuffles),
    PASS(pack_lanes, shuffles),
    PASS(tabulate_scalars, shuffles),
    PASS(remove_dead_code),
    PASS(add_prefetches),
    PASS(add_polls),
    PASS(place_values),
    PASS(split_function),
    PASS(add_tallies),
    PASS(lay_out_scratch),
};
#undef PASS
// clang-format on

constexpr std::string_view first_name = "lower";

int loops_outside_nests(loops::Function& function) {
  int count = 0;
  loops::for_each_outer_block(function.body, [&](const loops::Block& block) {
    for (const loops::Statement& statement : block) count += statement.as<loops::Loop>() ? 1 : 0;
  });
  return count;
}

}  // namespace

std::vector<std::string_view> pass_names() {
  std::vector names{first_name};
  for (const auto stage : {Stage(before_fusion), Stage(fusion), Stage(after_fusion)}) {
    for (const Pass& pass : stage) {
      if (std::ranges::find(names, pass.name) == names.end()) names.push_back(pass.name);
    }
  }
  return names;
}

std::unique_ptr<loops::Function> run_pipeline(const ir::Kernel& kernel, const loops::Target& target,
                                              loops::Version version, const Observer& observer) {
  auto function = std::make_unique<loops::Function>(target, version);
  lower(kernel, reroll(kernel), *function);
  if (observer) observer(first_name, *function);
  const auto run = [&](Stage stage) {
    for (const Pass& pass : stage) {
      if ((pass.needs & ~target.features) == 0) pass.run(*function);
      if (observer) observer(pass.name, *function);
    }
  };
  run(before_fusion);
  // A loop that has sunk is a nest, which may fuse in turn and let the loop around it sink.
  for (int before = -1; before != loops_outside_nests(*function); run(fusion))
    before = loops_outside_nests(*function);
  run(after_fusion);
  loops::verify(*function, after_fusion.back().name);
  return function;
}

std::string loops_after(const ir::Kernel& kernel, const loops::Target& target,
                        std::string_view pass, const Observer& observer) {
  const std::vector<std::string_view> names = pass_names();
  if (pass.empty()) pass = names.back();
  if (std::ranges::find(names, pass) == names.end())
    refuse("there is no pass named '{}'; they are {}", pass, fmt::join(names, ", "));
  std::string text;
  run_pipeline(kernel, target, loops::Version::speculative,
               [&](std::string_view name, loops::Function& function) {
                 if (observer) observer(name, function);
                 loops::verify(function, name);
                 if (name == pass) text = loops::to_text(function, kernel);
               });
  return text;
}

}  // namespace sfjit::passes
