#include "passes/pipeline.hpp"

#include <fmt/format.h>

#include "loops/printer.hpp"
#include "loops/verifier.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(loops::Function&);
};

// clang-format off
#define PASS(name) Pass{#name, name}
constexpr std::array pipeline{
    PASS(hoist_checks),
    PASS(drop_clears),
    PASS(fuse_nests),
    PASS(forward_tiles),
    PASS(remove_dead_code),
    PASS(sink_loops),
    // A loop that has sunk is a nest, which may fuse in turn and let the loop around it sink.
    PASS(fuse_nests),
    PASS(forward_tiles),
    PASS(remove_dead_code),
    PASS(sink_loops),
    PASS(fuse_nests),
    PASS(forward_tiles),
    PASS(remove_dead_code),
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
    PASS(stage_transposes),
    PASS(order_sums),
    PASS(open_nests),
    PASS(fuse_rows),
    PASS(cut_at_quotients),
    PASS(scalarize),
    PASS(vectorize),
    PASS(forward_vectors),
    PASS(hoist_loads),
    PASS(promote_tiles),
    PASS(add_guards),
    PASS(narrow_recurrences),
    PASS(use_headroom),
    PASS(bound_sums),
    PASS(pair_products),
    PASS(split_sums),
    // The parts of a wide factor are narrow enough to pair.
    PASS(pair_products),
    PASS(lower_divisions),
    PASS(narrow_lanes),
    PASS(select_instructions),
    PASS(predict_clamps),
    PASS(sink_permutes),
    PASS(pack_lanes),
    PASS(tabulate_scalars),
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

}  // namespace

std::vector<std::string_view> pass_names() {
  std::vector names{first_name};
  for (const Pass& pass : pipeline) {
    if (std::ranges::find(names, pass.name) == names.end()) names.push_back(pass.name);
  }
  return names;
}

std::unique_ptr<loops::Function> run_pipeline(const ir::Kernel& kernel, const loops::Target& target,
                                              loops::Version version, const Observer& observer) {
  auto function = std::make_unique<loops::Function>(target, version);
  lower(kernel, reroll(kernel), *function);
  if (observer) observer(first_name, *function);
  for (const Pass& pass : pipeline) {
    pass.run(*function);
    if (observer) observer(pass.name, *function);
  }
  loops::verify(*function, pipeline.back().name);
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
