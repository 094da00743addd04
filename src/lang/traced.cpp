#include "lang/traced.hpp"

#include "lang/library.hpp"
#include "lang/misspelling.hpp"
#include "lang/native.hpp"
#include "trace/habits.hpp"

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
  return context.builder().element(base, terms);
}

sf::Shape shape_of(Context& context, const Value& value) {
  const auto sizes = context.builder().type_of(context.term(value)).shape.sizes();
  return {sizes.begin(), sizes.end()};
}

}  // namespace

Value Memory::attribute(Context& context, const std::string& name) {
  if (name != "dtype") return Object::attribute(context, name);
  return dtype_value(context, context.builder().element_type(address));
}

Value Memory::item(Context& context, const Value& index) {
  return to_value(context.builder().load(element(context, address, index)));
}

void Memory::set_item(Context& context, const Value& index, const Value& value) {
  context.builder().store(element(context, address, index), context.term(value));
}

std::shared_ptr<void> Predicate::enter(Context& context) {
  is_selective_ = !context.builder().enter_predicate(mask_);
  return {&context.recording(), [](trace::Recording* ended) { ended->leave_predicate(); }};
}

Value traced_attribute(Context& context, const Value& value, const std::string& name) {
  if (name == "shape") return tuple_of(shape_of(context, value));
  if (name == "T") return to_value(context.builder().transpose(context.term(value)));
  if (name != "reshape") {
    const auto advice = trace::instead_of_method(name);
    context.fail("a traced value has no attribute '{}'{}", name,
                 advice ? "; " + *advice : near_name(name, {"shape", "T", "reshape"}));
  }
  return make<Native>("reshape(*shape)", "", [value](Call& call) {
    const Value shape = call.rest.size() == 1 ? call.rest[0] : tuple_of(call.rest);
    Context& caller = call.context;
    return to_value(caller.builder().reshape(caller.term(value), caller.shape(shape)));
  });
}

Value traced_item(Context& context, const Value& value, const Value& index) {
  using trace::Subscript;
  std::vector<Subscript> parts;
  for (const Value& part : index_parts(index)) {
    const auto* slice = part.object<Slice>();
    parts.push_back(part.is_none()               ? Subscript::new_axis
                    : slice && slice->is_whole() ? Subscript::whole_axis
                                                 : Subscript::other);
  }
  return to_value(context.builder().subscript(context.term(value), parts));
}

}  // namespace sfjit::lang
