// Stores, for one vector. None writes an element that no live lane has, since another thread may
// own it. Stores that fill each other's gaps are written together, at the place of the last, if
// nothing between them may alias and no two of their lanes meet.
#include "analysis/affine.hpp"
#include "passes/vectors/vector_body.hpp"

namespace sfjit::passes {

using namespace loops;
using analysis::Progression;

void VectorBody::store(Position at, Position end) {
  const Store& store = *at->as<Store>();
  if (function_.target.has(predicates)) return predicated_store(store);
  if (const auto found = groups_.find(&store); found != groups_.end()) {
    if (!found->second.empty())
      store_group(found->second, found->second.size(), /*is_trial=*/false);
    return;
  }
  std::vector group{&store};
  if (store_group(group, 1, /*is_trial=*/false)) return;

  for (auto next = at + 1; next != end && !next->as<Loop>(); ++next) {
    const Access* const access = access_of(*next);
    if (!access || !function_.may_alias(access->memory, store.memory)) continue;
    if (!next->as<Store>() || access->memory != store.memory || access->mask != store.mask ||
        std::ssize(group) == analysis::longest_short_stride)
      break;
    group.push_back(next->as<Store>());
    if (!store_group(group, group.size(), /*is_trial=*/true)) continue;
    for (const Store* member : group) groups_[member];
    groups_[group.back()] = group;
    return;
  }

  constexpr std::size_t few_runs = 4;
  if (store_group(std::span(group).first(1), few_runs, /*is_trial=*/false)) return;
  const Progression steps = analysis::progression(graph_, store.offset, varying_);
  if (steps.kind == Progression::Kind::wrapped && is_full() && rely_on(steps))
    return store_wrapped(store, steps);
  // Lanes of an unknown number are stored from the last to the first, so they must not meet.
  const bool keeps_order = strip_.count->constant() || strip_.has_distinct_stores;
  if (const auto few = keeps_order ? lane_by_lane(store, steps) : std::nullopt) {
    const Element element = function_.memories[store.memory].element;
    out_->emplace_back(Store{*few, graph_.convert(vector(store.value), element)});
    return;
  }
  function_.note(store.origin, Path::scatter);
  scatter(store, *out_);
}

/// Writes runs of adjacent elements, unless there would be more than `most_runs`.
bool VectorBody::store_group(std::span<const Store* const> group, std::size_t most_runs,
                             bool is_trial) {
  const int lanes = strip_.lanes;
  const Store& leader = *group[0];
  Expr first = nullptr;
  std::map<std::int64_t, int> sources;  // by distance
  for (int member = 0; member < std::ssize(group); ++member) {
    const std::optional<Footprint> own = footprint(group[member]->offset);
    if (!own) return false;
    if (member == 0) first = own->first;
    const auto shift = analysis::constant_difference(graph_, own->first, first);
    if (!shift || !Interval::up_to(limits::buffer_elements).contains(*shift)) return false;
    for (int lane = 0; lane < std::ssize(own->distances); ++lane) {
      if (!sources.emplace(*shift + own->distances[lane], member * lanes + lane).second)
        return false;
    }
  }
  std::vector<std::pair<std::int64_t, Graph::Pattern>> runs;
  for (const auto& [distance, source] : sources) {
    if (runs.empty() || std::ssize(runs.back().second) == lanes ||
        distance != runs.back().first + std::ssize(runs.back().second))
      runs.emplace_back(distance, Graph::Pattern());
    runs.back().second.push_back(source);
  }
  if (runs.size() > most_runs || is_trial) return runs.size() <= most_runs;

  std::vector<Expr> values;
  for (const Store* member : group)
    values.push_back(
        graph_.convert(vector(member->value), function_.memories[leader.memory].element));
  const bool is_masked = varying_(leader.mask) || !strip_.count->constant();
  const Expr mask = is_masked ? graph_.both(vector(leader.mask), live_) : rewrite_(leader.mask);
  bool is_shuffled = false;
  for (auto& [distance, pattern] : runs) {
    const int count = static_cast<int>(pattern.size());
    pattern.resize(lanes, -1);
    Store run{{leader.memory, graph_.add(first, distance), mask}, pick(graph_, values, pattern)};
    is_shuffled = is_shuffled || run.value != values[0];
    if (is_masked) {
      const Type type{Element::i16, lanes};
      const Expr none = graph_.constant(0, type),
                 marks = graph_.select(mask, graph_.constant(-1, type), none);
      bool is_in_order = true;
      for (int lane = 0; lane < lanes; ++lane) {
        pattern[lane] = lane < count ? pattern[lane] % lanes : lanes;
        is_in_order = is_in_order && (lane >= count || pattern[lane] == lane);
      }
      if (!is_in_order || runs.size() > 1)
        run.mask = graph_.is_negative(graph_.shuffle(marks, none, pattern));
    } else if (count < lanes) {
      run.count = count;
    }
    out_->emplace_back(run);
  }
  for (const Store* member : group) {
    if (varying_(member->mask)) function_.note(member->origin, Path::masked);
    function_.note(member->origin, group.size() > 1 ? Path::interleaved
                                   : is_shuffled    ? Path::patterned
                                                    : Path::contiguous);
  }
  return true;
}

void VectorBody::scatter(const Store& store, Block& out) {
  const Expr value = graph_.convert(vector(store.value), function_.memories[store.memory].element);
  out.emplace_back(function_.store(store.memory, lane_offsets(store), value));
}

void VectorBody::store_wrapped(const Store& store, const Progression& steps) {
  function_.note(store.origin, Path::wrapped);
  const Expr within = phase(steps);
  const Expr value = graph_.convert(vector(store.value), function_.memories[store.memory].element);
  If wraps{graph_.lt(rewrite_(steps.period), graph_.add(within, strip_.lanes)),
           {},
           {},
           /*is_rare=*/true};
  scatter(store, wraps.then);
  wraps.otherwise.emplace_back(
      Store{{store.memory, graph_.add(rewrite_(steps.base), within), rewrite_(store.mask)}, value});
  out_->emplace_back(std::move(wraps));
}

}  // namespace sfjit::passes
