// Loads and stores for one vector, on a processor whose accesses take a mask and a distance for
// each lane. None touches the element of a dead lane, and a scatter writes its lanes in order.
#include "passes/vectors/choose_lanes.hpp"
#include "passes/vectors/vector_body.hpp"

namespace sfjit::passes {

using namespace loops;
using analysis::Progression;

Access VectorBody::predicated(const Access& access, Path apart) {
  Access own{access.memory};
  own.mask = varying_(access.mask) || !is_full() ? graph_.both(vector(access.mask), live_)
                                                 : rewrite_(access.mask);
  if (varying_(access.mask)) function_.note(access.origin, Path::masked);

  const Progression steps = analysis::progression(graph_, access.offset, varying_);
  const Element lanes = function_.target.narrowest(strip_.lanes);
  function_.note(access.origin, steps.short_stride() == 1 ? Path::contiguous : apart);
  if (steps.kind != Progression::Kind::affine) {
    const auto [base, each] = distances_in(graph_, access.offset, varying_);
    own.offset = rewrite_(base);
    own.distances = graph_.convert(vector(each), lanes);
    return own;
  }
  const Expr stride = rewrite_(steps.stride);
  own.offset = graph_.add(rewrite_(steps.base), graph_.mul(strip_.start, stride));
  if (stride->is(1)) return own;
  // Distances of 16 bits are unsigned, so they count from the lowest lane.
  const Expr lowest =
      graph_.mul(graph_.min(stride, 0), lanes == Element::i16 ? strip_.lanes - 1 : 0);
  own.offset = graph_.add(own.offset, lowest);
  own.distances = graph_.convert(
      graph_.ramp(graph_.negate(lowest), stride, {Element::i64, strip_.lanes}, {}), lanes);
  return own;
}

Expr VectorBody::predicated_load(const Load& load) {
  const Memory& memory = function_.memories[load.memory];
  Load own{predicated(load, Path::gather)};
  own.result =
      graph_.new_variable({memory.element, strip_.lanes},
                          own.mask->is(1) ? memory.range : memory.range.hull(Interval::of(0)));
  out_->emplace_back(own);
  const Expr value = graph_.convert(own.result, Element::i64);
  if (load.mask->is(1) || load.other->is(0)) return graph_.bounded(value, load.result->range);
  return graph_.bounded(graph_.select(vector(load.mask), value, vector(load.other)),
                        load.result->range);
}

void VectorBody::predicated_store(const Store& store) {
  const Element element = function_.memories[store.memory].element;
  out_->emplace_back(
      Store{predicated(store, Path::scatter), graph_.convert(vector(store.value), element)});
}

}  // namespace sfjit::passes
