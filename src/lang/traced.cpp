#include "lang/traced.hpp"

#include "lang/native.hpp"
#include "support/suggestion.hpp"

namespace sfjit::lang {
namespace {

/// The parts of `a[x, y]`, or the one part of `a[x]`.
Values index_parts(const Value& index) {
  const auto* tuple = index.object<Sequence>();
  return tuple && !tuple->is_list ? tuple->items : Values{index};
}

trace::Address element(Context& context, const trace::Address& base, const Value& index) {
  std::vector<trace::Term> terms;
  for (const Value& part : index_parts(index)) terms.push_back(context.term(part));
  return context.tracer().element(base, terms);
}

sf::Shape shape_of(Context& context, const Value& value) {
  const auto sizes = context.tracer().type_of(context.term(value)).shape.sizes();
  return {sizes.begin(), sizes.end()};
}

Value reshaped(Context& context, const Value& value, sf::Shape shape) {
  return to_value(context.tracer().reshape(context.term(value), std::move(shape)));
}

}  // namespace

Value Memory::item(Context& context, const Value& index) {
  return to_value(context.tracer().load(element(context, address, index)));
}

void Memory::set_item(Context& context, const Value& index, const Value& value) {
  context.tracer().store(element(context, address, index), context.term(value));
}

Value traced_attribute(Context& context, const Value& value, const std::string& name) {
  if (name == "shape") return tuple_of(shape_of(context, value));
  if (name == "T") return to_value(context.tracer().transpose(context.term(value)));
  if (name != "reshape") {
    context.fail("a traced value has no attribute '{}'{}", name,
                 suggestion(name, {"shape", "T", "reshape"}));
  }
  return make<Native>("reshape(*shape)", "", [value](Call& call) {
    const Value shape = call.rest.size() == 1 ? call.rest[0] : tuple_of(call.rest);
    return reshaped(call.context, value, call.context.shape(shape));
  });
}

Value traced_item(Context& context, const Value& value, const Value& index) {
  const sf::Shape old = shape_of(context, value);
  auto next = old.begin();
  sf::Shape shape;
  for (const Value& part : index_parts(index)) {
    const auto* slice = part.object<Slice>();
    if (part.is_none()) {
      shape.push_back(1);
    } else if (!slice || !slice->is_whole()) {
      context.fail(
          "only ':' and None index a traced value; pick lanes with sf.where and a reduction");
    } else if (next == old.end()) {
      context.fail("there are more ':' than the value's rank of {}", old.size());
    } else {
      shape.push_back(*next++);
    }
  }
  shape.insert(shape.end(), next, old.end());
  return reshaped(context, value, std::move(shape));
}

}  // namespace sfjit::lang
