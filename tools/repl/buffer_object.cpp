#include "tools/repl/buffer_object.hpp"

#include <fmt/format.h>

#include "files/array_files.hpp"
#include "files/buffers.hpp"
#include "files/elements.hpp"
#include "lang/environment.hpp"
#include "lang/library.hpp"
#include "lang/native.hpp"
#include "runtime/api/buffer.hpp"
#include "runtime/launch/fixed_reals.hpp"
#include "sfjit/accuracy.hpp"
#include "support/internals.hpp"

namespace sfjit::repl {
namespace {

using lang::Context;
using lang::Value;

/// The part of a buffer at one position along an axis, which it no longer has.
sf::Buffer section(const sf::Buffer& buffer, std::size_t axis, std::int64_t position) {
  sf::Shape shape = buffer.shape(), strides = buffer.strides();
  const std::int64_t skipped = position * strides[axis];
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  strides.erase(strides.begin() + static_cast<std::ptrdiff_t>(axis));
  return runtime::view_of(buffer, skipped, shape, strides);
}

sf::Buffer select(Context& context, sf::Buffer buffer, const Value& index) {
  const auto* tuple = index.object<lang::Sequence>();
  std::size_t axis = 0;
  for (const Value& part : tuple && !tuple->is_list ? tuple->items : lang::Values{index}) {
    if (axis == buffer.shape().size())
      context.fail("there are more indices than the buffer has axes");
    const std::int64_t length = buffer.shape()[axis];
    const auto* slice = part.object<lang::Slice>();
    if (!slice) {
      buffer = section(buffer, axis, lang::position_of(context, part, length));
      continue;
    }
    const lang::Progression picked = slice->positions(context, length);
    const int along = static_cast<int>(axis++);
    buffer = picked.count == 0
                 ? buffer.slice(0, 0, 1, along)
                 : buffer.slice(picked.start, picked[picked.count - 1] + (picked.step > 0 ? 1 : -1),
                                picked.step, along);
  }
  return buffer;
}

/// Visits the offsets of the elements in row-major order.
template <class Visit>
void for_each_element(const sf::Buffer& buffer, std::size_t axis, std::int64_t first,
                      Visit& visit) {
  if (axis == buffer.shape().size()) return visit(first);
  for (std::int64_t at = 0; at < buffer.shape()[axis]; ++at)
    for_each_element(buffer, axis + 1, first + at * buffer.strides()[axis], visit);
}

/// As nested lists.
template <class Convert>
Value listed(Context& context, const sf::Buffer& buffer, Convert convert) {
  if (buffer.shape().empty()) return convert(buffer.ints()[0]);
  context.check_size(std::max(buffer.size(), buffer.shape()[0]));
  context.charge(buffer.shape()[0]);
  lang::Values items;
  if (buffer.shape().size() == 1) {
    for (const std::int64_t element : buffer.ints()) items.push_back(convert(element));
  } else {
    for (std::int64_t row = 0; row < buffer.shape()[0]; ++row)
      items.push_back(listed(context, section(buffer, 0, row), convert));
  }
  return lang::list_of(std::move(items));
}

class Uploader {
 public:
  Uploader(Context& context, sf::ElementType type, bool as_codes)
      : context_(context), type_(type), as_codes_(as_codes) {}

  sf::Buffer run(const Value& values) {
    add(values, 0);
    quantizer_.apply_policy();
    const sf::Buffer buffer = sf::Device().alloc(shape_, type_);
    for (std::int64_t at = 0; at < buffer.size(); ++at)
      files::set_element(buffer, at, elements_[at]);
    if (const sf::AccuracyScope* scope = sf::AccuracyScope::current(); scope && !reals_.empty())
      scope->twins().set(buffer, reals_);
    return has_fixed_ ? runtime::with_reals(buffer, std::move(unrounded_)) : buffer;
  }

 private:
  void add(const Value& value, std::size_t depth) {
    const Context::Descent descent(context_);
    const auto number = value.literal();
    if (!number && (value.object<lang::String>() || !value.object() || !value.object()->length())) {
      context_.fail("a buffer holds numbers, not {}", value.type_name());
    }
    const lang::Values items = number ? lang::Values() : context_.items(value);
    if (!number && depth == shape_.size() && elements_.empty()) shape_.push_back(std::ssize(items));
    if (number ? depth != shape_.size()
               : depth >= shape_.size() || shape_[depth] != std::ssize(items)) {
      context_.fail("the lists have different lengths, so they make no rectangle");
    }
    for (const Value& item : items) add(item, depth + 1);
    if (!number) return;
    elements_.push_back(element_for(value, *number));
    if (type_ == sf::ElementType::sf16 && !as_codes_)
      return reals_.push_back(nearest_double(*number));
    has_fixed_ = has_fixed_ || is_fixed(*number);
    unrounded_.push_back(is_fixed(*number) ? sf::unrounded(*number) : NAN);
  }

  std::int64_t element_for(const Value& value, const sf::Literal& number) {
    if (type_ == sf::ElementType::sf16)
      return as_codes_ ? quantizer_.clamp(context_.integer(value, "a code"))
                       : quantizer_.quantize(number);
    const std::int64_t integer =
        context_.integer(value, fmt::format("the item at index {}", elements_.size()));
    files::Converter converter(type_);
    if (!converter.from_integer(integer))
      context_.fail("{} at index {} is {}", integer, elements_.size(), converter.refusal());
    return integer;
  }

  Context& context_;
  sf::ElementType type_;
  bool as_codes_;
  sf::Shape shape_;
  std::vector<std::int64_t> elements_;
  std::vector<double> reals_;      // that were quantized
  std::vector<double> unrounded_;  // by sf.fixed
  bool has_fixed_ = false;
  sf::Quantizer quantizer_;
};

}  // namespace

std::string BufferObject::repr(Context&) const {
  const std::string values = files::format_buffer(buffer);
  const bool is_shortened = values.find("...") != std::string::npos;
  return is_shortened ? fmt::format("{} ({} values)", values, fmt::join(buffer.shape(), "x"))
                      : values;
}

std::vector<std::string> BufferObject::attribute_names() const {
  return {"T", "codes", "copy", "dtype", "rate", "reshape", "set_rate", "shape", "size", "values"};
}

Value BufferObject::attribute(Context& context, const std::string& name) {
  using lang::make;
  if (context.is_tracing() &&
      (name == "codes" || name == "values" || name == "copy" || name == "rate")) {
    context.environment.depend_on(
        [held = buffer, sound = sound, elements = buffer.ints(), rates = sound->rates()] {
          return held.ints() == elements && sound->rates() == rates;
        });
  }
  if (name == "shape") return lang::tuple_of(buffer.shape());
  if (name == "size") return buffer.size();
  if (name == "T") return make<BufferObject>(buffer.transpose(), sound);
  if (name == "dtype") return lang::dtype_value(context, buffer.element_type());
  if (name == "codes" || (name == "values" && buffer.element_type() != sf::ElementType::sf16))
    return listed(context, buffer, [](std::int64_t code) { return Value(code); });
  if (name == "values")
    return listed(context, buffer,
                  [](std::int64_t code) { return Value(static_cast<double>(code) / code_scale); });
  if (name == "copy") {
    return make<lang::Native>("copy()", "", [held = buffer, sound = sound](lang::Call&) {
      return Value(
          make<BufferObject>(held.copy(), std::make_shared<files::Sound>(sound->detached())));
    });
  }
  if (name == "rate") {
    const std::set<int> rates = sound->rates();
    return rates.size() == 1 ? Value(std::int64_t{*rates.begin()}) : Value();
  }
  if (name == "set_rate") {
    return make<lang::Native>("set_rate(hertz)", "The sample rate that sf.write gives it.",
                              [sound = sound](lang::Call& call) {
                                sound->rate = files::checked_rate(call.integer(0, "the rate"));
                                return Value();
                              });
  }
  if (name != "reshape") return Object::attribute(context, name);
  return make<lang::Native>(
      "reshape(*shape)", "", [held = buffer, sound = sound](lang::Call& call) {
        return Value(make<BufferObject>(
            held.reshape(call.context.shape(call.rest.size() == 1 ? call.rest[0]
                                                                  : lang::tuple_of(call.rest))),
            sound));
      });
}

Value BufferObject::item(Context& context, const Value& index) {
  if (context.is_tracing())
    context.fail("a kernel reads only the buffers that are its arguments; pass this one in");
  const sf::Buffer part = select(context, buffer, index);
  if (!part.shape().empty()) return lang::make<BufferObject>(part, sound);
  return part.element_type() == sf::ElementType::sf16 ? Value(lang::Code{part.codes()[0]})
                                                      : Value(part.ints()[0]);
}

void BufferObject::set_item(Context& context, const Value& index, const Value& value) {
  if (context.is_tracing())
    context.fail("a kernel writes only the buffers that are its arguments; pass this one in");
  const sf::Buffer part = select(context, buffer, index),
                   source = upload(context, value, buffer.element_type());
  part.check_host_access();
  if (!source.shape().empty() && source.size() != part.size()) {
    context.fail("{} values cannot fill {} elements", source.size(), part.size());
  }
  std::int64_t next = 0;
  auto write = [&](std::int64_t offset) {
    files::set_element(part, offset,
                       files::get_element(source, source.shape().empty() ? 0 : next++));
  };
  for_each_element(part, 0, 0, write);
}

const BufferObject& buffer_of(Context& context, const Value& value) {
  const auto* object = value.object<BufferObject>();
  if (!object) context.fail("expected a buffer, not {}", value.type_name());
  return *object;
}

sf::Buffer upload(Context& context, const Value& values, sf::ElementType type, bool as_codes) {
  const auto* object = values.object<BufferObject>();
  if (!object) return Uploader(context, type, as_codes).run(values);
  if (context.is_tracing())
    context.fail("a kernel reads only the buffers that are its arguments; pass this one in");
  const sf::Buffer& from = object->buffer;
  if (from.element_type() == type) return from.copy();
  if (!as_codes &&
      (type == sf::ElementType::sf16 || from.element_type() == sf::ElementType::sf16)) {
    context.fail(
        "a buffer of {} becomes one of {} only by its codes: sf.upload(x, codes=True, dtype=sf.{})",
        to_string(from.element_type()), to_string(type), to_string(type));
  }
  return sf::Device().upload_ints(from.ints(), type, from.shape());
}

}  // namespace sfjit::repl
