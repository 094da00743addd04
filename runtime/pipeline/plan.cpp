#include "runtime/pipeline/plan.hpp"

#include <algorithm>
#include <boost/icl/interval_set.hpp>
#include <map>

#include "analysis/coverage.hpp"
#include "support/layout.hpp"
#include "support/wrapping.hpp"

namespace sfjit::pipeline {
namespace {

using Elements = boost::icl::interval_set<std::int64_t>;

Elements::interval_type run_of(const Interval& elements) {
  return Elements::interval_type::closed(static_cast<std::int64_t>(elements.low),
                                         static_cast<std::int64_t>(elements.high));
}

/// What the steps do with a temporary.
struct Use {
  Lifetime life{0, INT32_MAX, -1};
  Elements stored{};
  Elements exposed{};  // which can be read while they are as they started

  void touch(int step) { life = {0, std::min(life.first, step), step}; }
  void read(const View& view) {
    if (view.size > 0) exposed += Elements(run_of(view.elements())) - stored;
  }
};

std::vector<Use> uses_of(const Definition& pipeline) {
  std::vector<std::vector<bool>> is_loaded;
  for (const auto& kernel : pipeline.kernels)
    is_loaded.push_back(kernel->parameters_with(ir::Opcode::load));

  std::vector<Use> uses(pipeline.storages.size());
  for (int index = 0; const Step& step : pipeline.steps) {
    const std::vector<ir::RawArgument> sizes = step.sizes();
    for (std::size_t at = 0; const auto& [view, value, rounded_off] : step.arguments) {
      if (view) uses[view->storage].touch(index);
      if (view && is_loaded[step.kernel][at]) uses[view->storage].read(*view);
      ++at;
    }
    const auto stored = analysis::certain_stores(pipeline.kernel_of(step), {step.grid, sizes});
    for (std::size_t at = 0; at < stored.size(); ++at) {
      const std::optional<View>& view = step.arguments[at].view;
      for (const Interval& run : stored[at]) {
        if (view)
          uses[view->storage].stored +=
              run_of((run + Interval::of(view->start)).meet(view->elements()));
      }
    }
    ++index;
  }
  for (const View& view : pipeline.output_views) {
    uses[view.storage].touch(static_cast<int>(pipeline.steps.size()));
    uses[view.storage].read(view);
  }
  return uses;
}

/// A few that cover the elements.
std::vector<Stripes> stripes_of(const Elements& elements, std::size_t storage, std::int64_t each) {
  // Filling so many bytes takes no longer than skipping them.
  constexpr std::int64_t shortest_gap = 256;
  constexpr std::size_t most_stripes = 16;
  std::vector<Stripes> runs;
  for (const auto& run : elements) {
    const std::int64_t begin = first(run) * each, end = (last(run) + 1) * each;
    if (runs.empty() || begin - runs.back().first - runs.back().length >= shortest_gap)
      runs.push_back({storage, begin, 0});
    runs.back().length = end - runs.back().first;
  }
  std::vector<Stripes> all;
  for (const Stripes& run : runs) {
    if (!all.empty() && all.back().length == run.length) {
      Stripes& before = all.back();
      if (before.count == 1) before.pitch = run.first - before.first;
      if (run.first == before.first + before.count * before.pitch) {
        ++before.count;
        continue;
      }
    }
    all.push_back(run);
  }
  if (all.size() <= most_stripes) return all;
  return {{storage, runs[0].first, runs.back().first + runs.back().length - runs[0].first}};
}

/// Each thread takes the same share of every step. If only blocks of one size reuse a place, it
/// then writes to lines that no other core's cache holds.
Layout lay_out_by_size(std::span<const Lifetime> blocks) {
  std::map<std::int64_t, std::vector<std::size_t>> sizes;
  for (std::size_t at = 0; at < blocks.size(); ++at) sizes[blocks[at].size].push_back(at);
  Layout all{std::vector<std::int64_t>(blocks.size())};
  for (const auto& [size, members] : sizes) {
    std::vector<Lifetime> alike;
    for (const std::size_t at : members) alike.push_back(blocks[at]);
    const Layout own = lay_out_largest_first(alike);
    for (std::size_t at = 0; at < members.size(); ++at)
      all.offsets[members[at]] = all.size + own.offsets[at];
    all.size += own.size;
  }
  return all;
}

}  // namespace

Plan make_plan(const Definition& pipeline, std::span<const std::int64_t> scratch_bytes,
               int alignment) {
  // The last entry of `starting` is for what only the outputs read.
  Plan plan{.homes = std::vector<Home>(pipeline.storages.size()),
            .starting = std::vector<std::vector<Stripes>>(pipeline.steps.size() + 1)};
  for (std::size_t output = 0; output < pipeline.outputs.size(); ++output) {
    const View& view = pipeline.output_views[output];
    const Storage& storage = pipeline.storages[view.storage];
    Home& home = plan.homes[view.storage];
    if (storage.role == Storage::Role::temporary && view.size == storage.size && !home.output) {
      home.output = output;
    } else {
      plan.copied_outputs.push_back(output);
    }
  }

  const auto aligned = [&](std::int64_t bytes) { return round_up(bytes, alignment); };
  const std::vector<Use> uses = uses_of(pipeline);
  std::vector<Lifetime> blocks(uses.size());
  for (std::size_t at = 0; at < uses.size(); ++at) {
    const Lifetime& life = uses[at].life;
    if (pipeline.storages[at].role != Storage::Role::temporary || life.last < 0) continue;
    std::ranges::copy(stripes_of(uses[at].exposed, at, size_in_bytes(pipeline.storages[at].type)),
                      std::back_inserter(plan.starting[life.first]));
    if (!plan.homes[at].output)
      blocks[at] = {aligned(pipeline.storages[at].bytes()), life.first, life.last};
  }
  for (int step = 0; !scratch_bytes.empty() && step < std::ssize(pipeline.steps); ++step)
    blocks.push_back({aligned(scratch_bytes[step]), step, step});

  plan.live_bytes.resize(plan.starting.size());
  for (const auto& [size, first, last] : blocks) {
    for (int step = first; step <= last; ++step) plan.live_bytes[step] += size;
  }

  const Layout layout = lay_out_largest_first(blocks);
  if (layout.size > limits::pipeline_bytes) {
    refuse("the temporaries of '{}' need {} MiB at once, over the limit of {} MiB", pipeline.name,
           layout.size >> 20, limits::pipeline_bytes >> 20);
  }
  constexpr std::int64_t most_growth = 4;
  const Layout by_size = lay_out_by_size(blocks);
  const bool is_affordable =
      by_size.size <= std::min<std::int64_t>(most_growth * layout.size, limits::pipeline_bytes);
  const Layout& shared = is_affordable ? by_size : layout;
  for (std::size_t at = 0; at < uses.size(); ++at) {
    plan.homes[at].offset = layout.offsets[at];
    plan.homes[at].shared_offset = shared.offsets[at];
  }
  plan.shared_arena_bytes = shared.size;
  plan.scratch_offsets.assign(layout.offsets.begin() + std::ssize(uses), layout.offsets.end());
  plan.arena_bytes = layout.size;
  return plan;
}

}  // namespace sfjit::pipeline
