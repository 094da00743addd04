#include "emit/vector/fuser.hpp"

#include "sfjit/number.hpp"

namespace sfjit::emit {
namespace {

using ir::Opcode;
using ir::ValueId;

// Longer loops spill their pointers and constants, and compile more slowly. A product counts twice,
// since a scalar factor takes three registers.
constexpr std::int64_t most_ops = 16;

// A longer expression gets a variable, or each function of a split kernel would recompute it.
constexpr int largest_expression = 24;

// The size of an sf_mask.
constexpr std::int64_t mask_words = 64;

}  // namespace

Fuser::Fuser(const ir::Kernel& kernel, Plan& plan)
    : kernel_(kernel),
      plan_(plan),
      scalars_(plan.scalars),
      intervals_(analysis::static_intervals(kernel)),
      forms_(kernel.ops.size()) {}

Scalar Fuser::pinned(const Scalar& value) {
  if (value.is_constant() || scalars_[value.symbol].size <= largest_expression) return value;
  const Scalar variable = scalars_.variable();
  plan_.steps.emplace_back(Assign{variable, "{0}", {value}});
  return variable;
}

void Fuser::pin(Affine& affine) {
  affine.base = pinned(affine.base);
  for (Scalar& stride : affine.strides) stride = pinned(stride);
}

void Fuser::define(ValueId id, Form form) {
  if (auto* affine = std::get_if<Affine>(&form)) pin(*affine);
  if (auto* region = std::get_if<Region>(&form)) region->gate = pinned(region->gate);
  forms_[id] = std::move(form);
}

std::optional<Scalar> Fuser::scalar(ValueId id) const {
  if (id == ir::no_value) return 1;
  const auto* affine = std::get_if<Affine>(&forms_[id]);
  return affine && affine->is_uniform() ? std::optional(affine->base) : std::nullopt;
}

std::optional<Region> Fuser::region(ValueId id) const {
  if (const auto gate = scalar(id)) return Region{*gate};
  const auto* region = std::get_if<Region>(&forms_[id]);
  return region ? std::optional(*region) : std::nullopt;
}

int Fuser::bytes(ValueId id) const {
  if (intervals_[id].within({INT16_MIN, INT16_MAX})) return 2;
  return intervals_[id].within({INT32_MIN, INT32_MAX}) ? 4 : 8;
}

Axes Fuser::varying_sizes(ValueId id) const {
  const Axes& sizes = kernel_[id].type.shape.padded();
  const Form& value = forms_[id];
  if (const auto* affine = std::get_if<Affine>(&value)) return varying(affine->strides, sizes);
  if (const auto* view = std::get_if<View>(&value)) return varying(view->strides, sizes);
  if (const auto* region = std::get_if<Region>(&value)) return varying(*region, sizes);
  return plan_.loops[std::get<Register>(value).loop].sizes;
}

int Fuser::open(const Axes& sizes) {
  // Each lane counts its events in 16 bits, over all the vectors of the loop.
  const std::int64_t row = sizes[inner_axis(sizes)];
  const std::int64_t vectors = lanes_of(sizes) / row * ((row + 7) / 8);
  const int cost = (kernel_[current].events() & ir::underflow) != 0 ? 2 : 1;
  if (const auto found = open_.find(sizes); found != open_.end()) {
    found->second.ops += cost;
    if (found->second.ops <= std::min(most_ops, UINT16_MAX / vectors - 1))
      return found->second.loop;
    close(found->second.loop);
  }
  const int loop = static_cast<int>(plan_.loops.size());
  plan_.loops.push_back({.sizes = sizes, .first_op = current});
  open_.emplace(sizes, OpenLoop{loop, {}, cost});
  return loop;
}

void Fuser::close(int loop) {
  const auto found = open_.find(plan_.loops[loop].sizes);
  if (found == open_.end() || found->second.loop != loop) return;
  open_.erase(found);
  plan_.steps.emplace_back(RunLoop{loop});
}

void Fuser::close_all(int except) {
  std::vector<int> loops;
  for (const auto& [sizes, each] : open_) {
    if (each.loop != except) loops.push_back(each.loop);
  }
  for (const int loop : loops) close(loop);
}

int Fuser::add(int loop, const Node& node) {
  std::vector<Node>& nodes = plan_.loops[loop].nodes;
  nodes.push_back(node);
  return static_cast<int>(nodes.size() - 1);
}

int Fuser::add(int loop, View view, ir::Scalar type) {
  const Axes sizes = plan_.loops[loop].sizes;
  if (const Scalar& stride = view.strides[inner_axis(sizes)]; stride != 0 && stride != 1) {
    const Axes own = varying(view.strides, sizes);
    View rows = new_tile(own, view.bytes);
    rows.raw = view.raw;
    plan_.steps.emplace_back(Call{"sf_copy", {own, rows, view}});
    note(Path::rearranged);
    view = rows;
  }
  return add(loop, {type, view.bytes, view});
}

int Fuser::combine(int loop, Opcode opcode, ir::Scalar type, const std::array<int, 3>& inputs) {
  return add(loop, {type, 2, Node::Operation{opcode, inputs}});
}

int Fuser::node(int loop, ValueId id) {
  const Form value = forms_[id];
  const auto* held = std::get_if<Register>(&value);
  if (held && held->loop == loop) return held->node;
  std::map<ValueId, int>& known = open_.at(plan_.loops[loop].sizes).nodes;
  if (const auto found = known.find(id); found != known.end()) return found->second;

  const ir::Scalar type = kernel_[id].type.scalar;
  if (const auto* affine = std::get_if<Affine>(&value))
    return known[id] = add(loop, {type, bytes(id), *affine});
  if (const auto* region = std::get_if<Region>(&value))
    return known[id] = region_node(loop, id, *region);
  return known[id] = add(loop, held ? output_of(*held) : std::get<View>(value), type);
}

/// The lanes are written out only in a tile that the region does not cover. Elsewhere the loop
/// reads stale scratch, and the scalar `all` overrides it.
int Fuser::region_node(int loop, ValueId id, const Region& region) {
  constexpr ir::Scalar boolean = ir::Scalar::boolean;
  const Axes& sizes = kernel_[id].type.shape.padded();
  const Region inside{region.gate, region.conditions};
  const Scalar all = covers_all(scalars_, inside, sizes);
  if (!caches_.back().filled.contains(id)) {
    const Mask described = region.negated ? describe(inside, sizes) : mask(id, ir::no_value);
    const View tile = caches_.back().filled[id] = new_tile(described.sizes, 2);
    plan_.steps.emplace_back(
        Rarely{scalars_.negation(all), {{"sf_fill_mask", {described.descriptor, tile.pointer}}}});
  }
  const int lanes = combine(
      loop, Opcode::bit_or, boolean,
      {add(loop, caches_.back().filled[id], boolean), add(loop, {boolean, 2, Affine{all}}), -1});
  return region.negated ? combine(loop, Opcode::bit_not, boolean, {lanes, -1, -1}) : lanes;
}

View Fuser::new_tile(const Axes& sizes, int bytes) {
  return {scalars_.tile(lanes_of(sizes), bytes), dense_strides(sizes), bytes};
}

View Fuser::output_of(const Register& value) {
  close(value.loop);
  const auto [entry, is_new] = outputs_.try_emplace({value.loop, value.node});
  if (is_new) {
    FusedLoop& loop = plan_.loops[value.loop];
    entry->second = new_tile(loop.sizes, loop.nodes[value.node].bytes);
    loop.outputs.push_back({value.node, entry->second});
  }
  return entry->second;
}

View Fuser::materialise(ValueId id, const Axes& sizes) {
  const int loop = open(sizes);
  return output_of({loop, node(loop, id)});
}

View Fuser::view(ValueId id) {
  if (const auto* view = std::get_if<View>(&forms_[id])) return *view;
  if (const auto* held = std::get_if<Register>(&forms_[id])) return output_of(*held);
  return materialise(id, varying_sizes(id));
}

View Fuser::dense_view(ValueId id) {
  const Axes& sizes = kernel_[id].type.shape.padded();
  const auto* held = std::get_if<View>(&forms_[id]);
  if (held && !held->origin && held->strides == dense_strides(sizes)) return *held;
  return !held && varying_sizes(id) == sizes ? view(id) : materialise(id, sizes);
}

void Fuser::write(ValueId id, const View& to, const Axes& sizes) {
  const int loop = open(sizes);
  const int value = node(loop, id);
  plan_.loops[loop].outputs.push_back({value, to});
}

Scalar Fuser::read(const View& view) {
  const Scalar variable = scalars_.variable();
  plan_.steps.emplace_back(Assign{variable, view.raw ? "sf16_read(*{0})" : "*{0}", {view.pointer}});
  return variable;
}

Mask Fuser::describe(const Region& region, const Axes& sizes) {
  Mask mask{scalars_.tile(mask_words, 8), covers_all(scalars_, region, sizes),
            varying(region, sizes)};
  plan_.steps.emplace_back(Call{"sf_mask_open", {mask.descriptor, mask.all}});
  Rarely partial{scalars_.negation(mask.all),
                 {{"sf_mask_region", {mask.descriptor, mask.sizes, region.gate}}}};
  for (const Condition& condition : region.conditions)
    partial.calls.push_back({"sf_mask_narrow", {mask.descriptor, condition}});
  plan_.steps.emplace_back(std::move(partial));
  return mask;
}

Mask Fuser::describe_lanes(ValueId first, ValueId second, const Axes& sizes) {
  const int loop = open(sizes);
  int lanes = node(loop, first);
  if (scalar(second) != 1)
    lanes = combine(loop, Opcode::bit_and, ir::Scalar::boolean, {lanes, node(loop, second), -1});
  const View tile = output_of({loop, lanes});
  // The descriptor points into the tile, so whatever uses the one keeps the other alive.
  const Scalar block = scalars_.tile(mask_words, 8);
  const Scalar descriptor = scalars_.pointer_variable({block, tile.pointer});
  plan_.steps.emplace_back(Assign{descriptor, "{0}", {block}});
  plan_.steps.emplace_back(Call{"sf_mask_lanes", {descriptor, sizes, tile.pointer}});
  return {descriptor, 0, sizes, true};
}

Mask Fuser::mask(ValueId first, ValueId second) {
  if (scalar(first) == 1) std::swap(first, second);
  if (scalar(first) == 1) return {0, 1, {1, 1, 1}};
  if (scalar(second) == 1 || second == first) second = ir::no_value;
  auto& known = caches_.back().masks;
  if (const auto found = known.find({first, second}); found != known.end()) return found->second;

  const Axes sizes =
      larger(varying_sizes(first), varying_sizes(second == ir::no_value ? first : second));
  const auto a = region(first), b = region(second);
  const auto both = a && b ? intersection(scalars_, *a, *b) : std::nullopt;
  const Mask result = both ? describe(*both, sizes) : describe_lanes(first, second, sizes);
  return known[{first, second}] = result;
}

void Fuser::enter_body() {
  close_all();
  caches_.emplace_back();
}

void Fuser::leave_body() {
  close_all();
  caches_.pop_back();
}

}  // namespace sfjit::emit
