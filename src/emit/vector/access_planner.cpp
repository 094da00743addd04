#include "emit/vector/access_planner.hpp"

#include <algorithm>

#include "analysis/lanes.hpp"

namespace sfjit::emit {

using ir::Opcode;
using ir::ValueId;

AccessPlanner::AccessPlanner(const ir::Kernel& kernel, Plan& plan, Fuser& fuser)
    : kernel_(kernel),
      plan_(plan),
      scalars_(plan.scalars),
      fuser_(fuser),
      dead_lanes_matter_(analysis::dead_lanes_matter(kernel)),
      outlives_a_store_(analysis::outlives_a_store(kernel)) {
  for (const std::int64_t size : kernel.shared) {
    shared_.push_back(scalars_.tile(size, 2));
    plan_.steps.emplace_back(Call{"sf_clear", {shared_.back(), Scalar(size)}});
  }
}

AccessPlanner::Access AccessPlanner::begin(ValueId id) {
  const ir::Op& op = kernel_[id];
  const auto field = [&](const char* name, int element_bytes) {
    return scalars_.fixed(fmt::format("arguments[{}].{}", op.immediate, name), element_bytes);
  };
  Access access{id,
                op,
                op.is_shared() ? shared_[op.immediate] : field("data", 2),
                op.is_shared() ? Scalar(kernel_.shared[op.immediate]) : field("value", 0),
                fuser_.mask(op.inputs[1], op.predicate),
                {},
                {}};
  if (const auto* affine = std::get_if<Affine>(&fuser_.form(op.inputs[0]))) {
    access.offsets = *affine;
  } else {
    access.offsets = fuser_.view(op.inputs[0]);
  }
  access.sizes = larger(access.mask.sizes, fuser_.varying_sizes(op.inputs[0]));
  if (op.is_store()) access.sizes = larger(access.sizes, fuser_.varying_sizes(op.inputs[2]));
  if (access.mask.by_lane) fuser_.note(Path::lane_mask);
  return access;
}

Call AccessPlanner::helper(const Access& access, const View& values,
                           std::optional<Scalar> other) const {
  const bool affine = std::holds_alternative<Affine>(access.offsets);
  const char* function = access.op.is_load() ? (affine ? "sf_load" : "sf_gather")
                                             : (affine ? "sf_store" : "sf_scatter");
  const Argument offsets =
      std::visit([](const auto& form) { return Argument(form); }, access.offsets);
  Call call{function,
            {Scalar(access.id), access.memory, access.size, access.sizes, offsets,
             access.mask.descriptor, values.pointer},
            true};
  if (access.op.is_load()) {
    call.arguments.emplace_back(varying(values.strides, access.sizes));
    call.arguments.emplace_back(other.value_or(scalars_.expression("SF_NO_FILL")));
  }
  return call;
}

void AccessPlanner::note_layout(const Access& access, const Scalar& inner_stride) {
  const auto* offsets = std::get_if<Affine>(&access.offsets);
  const bool is_load = access.op.is_load();
  if (!offsets) return fuser_.note(is_load ? Path::gather : Path::scatter);
  if (offsets->is_uniform()) return fuser_.note(Path::scalar_access);
  if (!inner_stride.is_constant()) return fuser_.note(Path::unit_stride_check);
  if (inner_stride == 0 && is_load) return fuser_.note(Path::row_broadcast);
  fuser_.note(inner_stride == 1 ? Path::contiguous : Path::strided);
}

std::pair<View, Scalar> AccessPlanner::in_place(const Access& access, const Affine& offsets,
                                                int unit_axis) {
  Affine rows = offsets;
  Scalar valid = 1;
  if (unit_axis >= 0) {
    valid = scalars_.equal(rows.strides[unit_axis], 1);
    rows.strides[unit_axis] = 1;
  }
  std::int64_t slack = 0;
  for (int axis = 0; axis < limits::rank; ++axis) {
    const Scalar& stride = rows.strides[axis];
    if (stride.is_constant() && stride.offset < 0) valid = 0;
    // A loop reads whole vectors, which must not run past the end of a buffer.
    const bool ragged = stride == 1 && access.sizes[axis] % plan_.vector_lanes != 0;
    if (ragged && access.op.opcode == Opcode::load) slack = plan_.vector_lanes - 1;
  }
  const Extent reach = extent(scalars_, rows, access.sizes);
  const Scalar first = scalars_.add(access.memory, rows.base);
  const View view{first, rows.strides, 2,
                  Origin{analysis::alias_class(access.op), first, reach.span},
                  !access.op.is_shared()};
  return {view, scalars_.both(valid, fits(scalars_, reach, slack, access.size))};
}

View AccessPlanner::aim(const Scalar& direct, const View& memory, const View& staging,
                        std::optional<Call> fill) {
  if (direct == 1) return memory;
  if (direct == 0) {
    if (fill) plan_.steps.emplace_back(std::move(*fill));
    return staging;
  }
  View view = memory;
  view.pointer = scalars_.pointer_variable({memory.pointer, staging.pointer});
  for (int axis = 0; axis < limits::rank; ++axis) {
    if (memory.strides[axis] != staging.strides[axis]) view.strides[axis] = scalars_.variable();
  }
  plan_.steps.emplace_back(Aim{direct, view, memory, staging, std::move(fill)});
  return view;
}

Form AccessPlanner::load(ValueId id) {
  const Access access = begin(id);
  const ir::Op& op = access.op;
  const auto* offsets = std::get_if<Affine>(&access.offsets);
  note_layout(access, offsets ? offsets->strides[2] : 0);

  // Lanes that share an offset share a place in the tile, so the helper cannot fill the dead ones.
  const Axes own = offsets ? varying(offsets->strides, access.sizes) : access.sizes;
  const bool needs_other = dead_lanes_matter_[id] && access.mask.all != 1;
  const bool helper_fills =
      needs_other && own == access.sizes && !access.mask.by_lane && fuser_.scalar(op.inputs[2]);
  const std::optional<Scalar> other = helper_fills ? fuser_.scalar(op.inputs[2]) : std::nullopt;

  View staging = fuser_.new_tile(own, 2);
  staging.raw = true;
  auto [memory, direct] =
      offsets ? in_place(access, *offsets, own[2] > 1 ? 2 : -1) : std::pair(staging, Scalar(0));
  if (helper_fills) direct = scalars_.both(direct, access.mask.all);
  memory.raw = direct != 1 || memory.raw;
  const View view = aim(direct, memory, staging, helper(access, staging, other));

  Form loaded = lanes_of(own) == 1 ? Form(Affine{fuser_.read(view)}) : Form(view);
  if (needs_other && !helper_fills) return select_other(access, loaded);
  if (lanes_of(own) == 1 || !view.origin || !outlives_a_store_[id]) return loaded;
  fuser_.note(Path::kept_copy);
  const int loop = fuser_.open(own);
  return Register{loop, fuser_.add(loop, view, ir::Scalar::sf16)};
}

Form AccessPlanner::select_other(const Access& access, const Form& loaded) {
  const ir::Op& op = access.op;
  const int loop = fuser_.open(op.type.shape.padded());
  fuser_.note(Path::selected_other, loop);
  int live = fuser_.node(loop, op.inputs[1]);
  if (op.predicate != ir::no_value) {
    live = fuser_.combine(loop, Opcode::bit_and, ir::Scalar::boolean,
                          {live, fuser_.node(loop, op.predicate), -1});
  }
  const auto* view = std::get_if<View>(&loaded);
  const int value = view ? fuser_.add(loop, *view, ir::Scalar::sf16)
                         : fuser_.add(loop, {ir::Scalar::sf16, 2, std::get<Affine>(loaded)});
  return Register{loop, fuser_.combine(loop, Opcode::where, ir::Scalar::sf16,
                                       {live, value, fuser_.node(loop, op.inputs[2])})};
}

/// An op reads all its operands before it writes. A loop that stores as it goes does the same if
/// each of its loads is elsewhere, or reads every element just before it is overwritten.
Scalar AccessPlanner::clear_of_loads(int loop, const View& target) {
  const Axes sizes = plan_.loops[loop].sizes;
  Scalar span = 0, rows_are_distinct = 1;
  for (int axis = limits::rank - 1; axis >= 0; --axis) {
    if (sizes[axis] == 1) continue;
    rows_are_distinct =
        scalars_.both(rows_are_distinct, scalars_.below(span, target.strides[axis], true));
    span = scalars_.add(span, scalars_.mul(target.strides[axis], sizes[axis] - 1));
  }
  Scalar clear = 1;
  for (const Node& node : plan_.loops[loop].nodes) {
    const auto* source = std::get_if<View>(&node.source);
    if (!source || !source->origin || source->origin->alias_class != target.origin->alias_class)
      continue;
    // If the load went through scratch after all, its answer here does not matter.
    const Scalar gap = scalars_.distance(source->origin->first, target.pointer);
    Scalar same = scalars_.both(rows_are_distinct, scalars_.equal(gap, 0));
    for (int axis = 0; axis < limits::rank; ++axis) {
      same = scalars_.both(same, scalars_.equal(source->strides[axis], target.strides[axis]));
    }
    const Scalar& own = source->origin->span;
    const Scalar apart =
        scalars_.unsigned_below(scalars_.add(own, span), scalars_.add(gap, own), true);
    clear = scalars_.both(clear, scalars_.either(apart, same));
  }
  if (clear != 1) fuser_.note(Path::overlap_check);
  return clear;
}

void AccessPlanner::store(ValueId id) {
  const Access access = begin(id);
  const auto* offsets = std::get_if<Affine>(&access.offsets);
  const int inner = inner_axis(access.sizes);
  note_layout(access, offsets ? offsets->strides[inner] : 0);

  const int loop = fuser_.open(access.sizes);
  fuser_.note(Path::fused, loop);
  const int value = fuser_.node(loop, access.op.inputs[2]);
  fuser_.close_all(loop);

  const View staging = fuser_.new_tile(access.sizes, 2);
  auto [memory, direct] = offsets ? in_place(access, *offsets, access.sizes[inner] > 1 ? inner : -1)
                                  : std::pair(staging, Scalar(0));
  direct = scalars_.both(direct, access.mask.all);
  if (direct != 0) direct = scalars_.both(direct, clear_of_loads(loop, memory));
  const View target = aim(direct, memory, staging, std::nullopt);
  plan_.loops[loop].outputs.push_back({value, target, direct != 0});
  fuser_.close(loop);

  const Scalar staged = direct.is_constant() ? scalars_.negation(direct)
                                             : scalars_.equal(target.pointer, staging.pointer);
  plan_.steps.emplace_back(Rarely{staged, {helper(access, staging)}});
}

}  // namespace sfjit::emit
