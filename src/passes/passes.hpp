// The passes, in the order in which pipeline.cpp runs them. Each file says why its pass is safe.
#pragma once

#include "loops/function.hpp"

namespace sfjit::passes {

/// A private copy of a kernel, in which runs of repeated steps have become loops.
struct Rerolled {
  ir::Kernel kernel;
  std::vector<ir::ValueId> origins{};  // each op's in the original; ir::no_value for the new loops'
  std::vector<ir::ValueId> repeated{};  // an op of each run, in the original
  /// For each op that can fault, the value that says which op of the original it is.
  std::vector<ir::ValueId> fault_ops{};
  /// The tables after these hold the weights of rolled sums.
  std::int64_t own_tables = 0;
};

Rerolled reroll(const ir::Kernel& kernel);
void lower(const ir::Kernel& original, const Rerolled& rerolled, loops::Function& function);

// On nests.
void hoist_checks(loops::Function& function);
void drop_clears(loops::Function& function);
void fuse_nests(loops::Function& function);
void forward_tiles(loops::Function& function);
void remove_dead_code(loops::Function& function);
void sink_loops(loops::Function& function);
void join_programs(loops::Function& function);
void join_rows(loops::Function& function);
void look_up_in_place(loops::Function& function);
void generate_contractions(loops::Function& function);
void split_rows(loops::Function& function);
void shrink_nests(loops::Function& function);
void split_edges(loops::Function& function);
void tighten_ranges(loops::Function& function);
void choose_vector_axes(loops::Function& function);
void stage_transposes(loops::Function& function);
void order_sums(loops::Function& function);
void open_nests(loops::Function& function);

// On loops.
void fuse_rows(loops::Function& function);
void cut_at_quotients(loops::Function& function);
void scalarize(loops::Function& function);
void vectorize(loops::Function& function);
void forward_vectors(loops::Function& function);
void hoist_loads(loops::Function& function);
void promote_tiles(loops::Function& function);
void add_guards(loops::Function& function);
void narrow_recurrences(loops::Function& function);
void use_headroom(loops::Function& function);
void bound_sums(loops::Function& function);
void pair_products(loops::Function& function);
void split_sums(loops::Function& function);
void lower_divisions(loops::Function& function);
void take_high_halves(loops::Function& function);
void narrow_lanes(loops::Function& function);
void select_instructions(loops::Function& function);
void chain_products(loops::Function& function);
void predict_clamps(loops::Function& function);
void sink_permutes(loops::Function& function);
void pack_lanes(loops::Function& function);
void tabulate_scalars(loops::Function& function);
void add_prefetches(loops::Function& function);
void add_polls(loops::Function& function);
void place_values(loops::Function& function);
void split_function(loops::Function& function);
void add_tallies(loops::Function& function);
void lay_out_scratch(loops::Function& function);

}  // namespace sfjit::passes
