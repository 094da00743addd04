#include "tools/repl/buffer_object.hpp"

#include <fmt/format.h>

#include "lang/native.hpp"
#include "runtime/api/buffer.hpp"
#include "support/internals.hpp"
#include "tools/common/array_files.hpp"
#include "tools/common/buffers.hpp"

namespace sfjit::repl {
namespace {

using lang::Context;
using lang::Value;

/// The part of a buffer at one position along an axis, which it no longer has.
sf::Buffer section(const sf::Buffer& buffer, std::size_t axis, std::int64_t position) {
  sf::Shape shape = buffer.shape(), strides = buffer.strides();
  std::int16_t* const data = buffer.data() + position * strides[axis];
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  strides.erase(strides.begin() + static_cast<std::ptrdiff_t>(axis));
  return runtime::make_buffer(buffer.device(), sf::Internals::owner(buffer), data, shape, strides);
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

/// Visits the elements in row-major order.
template <class Visit>
void for_each_element(const sf::Buffer& buffer, std::size_t axis, std::int16_t* first,
                      Visit& visit) {
  if (axis == buffer.shape().size()) return visit(*first);
  for (std::int64_t at = 0; at < buffer.shape()[axis]; ++at)
    for_each_element(buffer, axis + 1, first + at * buffer.strides()[axis], visit);
}

/// As nested lists.
template <class Convert>
Value listed(Context& context, const sf::Buffer& buffer, Convert convert) {
  if (buffer.shape().empty()) return convert(buffer.codes()[0]);
  context.check_size(std::max(buffer.size(), buffer.shape()[0]));
  context.charge(buffer.shape()[0]);
  lang::Values items;
  if (buffer.shape().size() == 1) {
    for (const std::int16_t code : buffer.codes()) items.push_back(convert(code));
  } else {
    for (std::int64_t row = 0; row < buffer.shape()[0]; ++row)
      items.push_back(listed(context, section(buffer, 0, row), convert));
  }
  return lang::list_of(std::move(items));
}

class Uploader {
 public:
  Uploader(Context& context, bool as_codes) : context_(context), as_codes_(as_codes) {}

  sf::Buffer run(const Value& values) {
    add(values, 0);
    quantizer_.apply_policy();
    const sf::Buffer buffer = sf::Device().alloc(shape_);
    std::ranges::copy(codes_, buffer.data());
    return buffer;
  }

 private:
  void add(const Value& value, std::size_t depth) {
    const Context::Descent descent(context_);
    const auto number = value.literal();
    if (!number && (value.object<lang::String>() || !value.object() || !value.object()->length())) {
      context_.fail("a buffer holds numbers, not {}", value.type_name());
    }
    const lang::Values items = number ? lang::Values() : context_.items(value);
    if (!number && depth == shape_.size() && codes_.empty()) shape_.push_back(std::ssize(items));
    if (number ? depth != shape_.size()
               : depth >= shape_.size() || shape_[depth] != std::ssize(items)) {
      context_.fail("the lists have different lengths, so they make no rectangle");
    }
    for (const Value& item : items) add(item, depth + 1);
    if (!number) return;
    codes_.push_back(as_codes_ ? quantizer_.clamp(context_.integer(value, "a code"))
                               : quantizer_.quantize(*number));
  }

  Context& context_;
  bool as_codes_;
  sf::Shape shape_;
  std::vector<std::int16_t> codes_;
  sf::Quantizer quantizer_;
};

}  // namespace

std::string BufferObject::repr(Context&) const {
  const std::string values = tools::format_buffer(buffer);
  const bool is_shortened = values.find("...") != std::string::npos;
  return is_shortened ? fmt::format("{} ({} values)", values, fmt::join(buffer.shape(), "x"))
                      : values;
}

std::vector<std::string> BufferObject::attribute_names() const {
  return {"T", "codes", "copy", "rate", "reshape", "set_rate", "shape", "size", "values"};
}

Value BufferObject::attribute(Context& context, const std::string& name) {
  using lang::make;
  if (name == "shape") return lang::tuple_of(buffer.shape());
  if (name == "size") return buffer.size();
  if (name == "T") return make<BufferObject>(buffer.transpose(), rate);
  if (name == "codes")
    return listed(context, buffer, [](std::int64_t code) { return Value(code); });
  if (name == "values")
    return listed(context, buffer, [](double code) { return Value(code / code_scale); });
  if (name == "copy") {
    return make<lang::Native>("copy()", "", [held = buffer, rate = rate](lang::Call&) {
      return Value(make<BufferObject>(held.copy(), std::make_shared<SampleRate>(*rate)));
    });
  }
  if (name == "rate") {
    const std::set<int> rates = rate->candidates();
    return rates.size() == 1 ? Value(std::int64_t{*rates.begin()}) : Value();
  }
  if (name == "set_rate") {
    return make<lang::Native>("set_rate(hertz)", "The sample rate that sf.write gives it.",
                              [rate = rate](lang::Call& call) {
                                rate->own = tools::checked_rate(call.integer(0, "the rate"));
                                return Value();
                              });
  }
  if (name != "reshape") return Object::attribute(context, name);
  return make<lang::Native>("reshape(*shape)", "", [held = buffer, rate = rate](lang::Call& call) {
    return Value(make<BufferObject>(
        held.reshape(
            call.context.shape(call.rest.size() == 1 ? call.rest[0] : lang::tuple_of(call.rest))),
        rate));
  });
}

Value BufferObject::item(Context& context, const Value& index) {
  if (context.is_tracing())
    context.fail("a kernel reads only the buffers that are its arguments; pass this one in");
  const sf::Buffer part = select(context, buffer, index);
  if (part.shape().empty()) return lang::Code{part.codes()[0]};
  return lang::make<BufferObject>(part, rate);
}

void BufferObject::set_item(Context& context, const Value& index, const Value& value) {
  if (context.is_tracing())
    context.fail("a kernel writes only the buffers that are its arguments; pass this one in");
  const sf::Buffer part = select(context, buffer, index), source = upload(context, value);
  if (!source.shape().empty() && source.size() != part.size()) {
    context.fail("{} values cannot fill {} elements", source.size(), part.size());
  }
  const std::int16_t* next = source.data();
  auto write = [&](std::int16_t& element) { element = source.shape().empty() ? *next : *next++; };
  for_each_element(part, 0, part.data(), write);
}

const BufferObject& buffer_of(Context& context, const Value& value) {
  const auto* object = value.object<BufferObject>();
  if (!object) context.fail("expected a buffer, not {}", value.type_name());
  return *object;
}

sf::Buffer upload(Context& context, const Value& values, bool as_codes) {
  if (const auto* object = values.object<BufferObject>()) return object->buffer.copy();
  return Uploader(context, as_codes).run(values);
}

}  // namespace sfjit::repl
