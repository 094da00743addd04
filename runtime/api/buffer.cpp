#include "runtime/api/buffer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "number/quantize.hpp"
#include "runtime/api/accuracy.hpp"
#include "runtime/api/shapes.hpp"
#include "runtime/launch/fixed_reals.hpp"
#include "runtime/pipeline/recorder.hpp"
#include "support/elements.hpp"
#include "support/internals.hpp"
#include "support/place.hpp"

namespace sfjit::runtime {

sf::Buffer make_buffer(sf::Device device, sf::HostMemory memory) {
  using sf::Internals;
  auto& [address, type, shape, strides, writable, owner] = memory;
  sf::Buffer buffer;
  Internals::size(buffer) = element_count(shape);
  sf::Shape dense(shape.size());
  std::int64_t step = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; step *= shape[axis]) {
    dense[axis] = step;
    const bool has_gap = !strides.empty() && shape[axis] > 1 && strides[axis] != step;
    if (has_gap && buffer.size() > 0) Internals::contiguous(buffer) = false;
  }
  Internals::device(buffer) = device;
  Internals::owner(buffer) = std::move(owner);
  Internals::data(buffer) = const_cast<void*>(address);
  Internals::writable(buffer) = writable;
  Internals::element_type(buffer) = type;
  Internals::shape(buffer) = std::move(shape);
  Internals::strides(buffer) = strides.empty() ? std::move(dense) : std::move(strides);
  return buffer;
}

sf::Buffer view_of(const sf::Buffer& buffer, std::int64_t skipped, sf::Shape shape,
                   sf::Shape strides) {
  const ElementType type = buffer.element_type();
  return make_buffer(buffer.device(),
                     {element_address(type, buffer.address(), skipped), type, std::move(shape),
                      std::move(strides), buffer.writable(), sf::Internals::owner(buffer)});
}

sf::Buffer borrow(sf::Device device, ElementType type, void* data, std::size_t size,
                  const sf::Shape& shape) {
  check_memory(data, size, type);
  return make_buffer(device, {data, type, shape_for(size, shape), {}, /*writable=*/true});
}

}  // namespace sfjit::runtime

namespace sf {
namespace {

using sfjit::refuse;
using sfjit::runtime::view_of;

/// Writes the elements in row-major order.
template <class Stored, class Out>
void download_as(const Buffer& buffer, Out* out) {
  buffer.check_host_access();
  const auto lowest = static_cast<Stored>(sfjit::value_range(buffer.element_type()).low);
  const auto read = [&](std::int64_t offset) {
    return static_cast<Out>(std::max(static_cast<const Stored*>(buffer.address())[offset], lowest));
  };
  if (buffer.contiguous()) {
    for (std::int64_t at = 0; at < buffer.size(); ++at) out[at] = read(at);
    return;
  }
  Shape index(buffer.shape().size());
  for (std::int64_t at = 0, offset = 0; at < buffer.size(); ++at) {
    out[at] = read(offset);
    for (std::size_t axis = index.size(); axis-- > 0;) {
      offset += buffer.strides()[axis];
      if (++index[axis] < buffer.shape()[axis]) break;
      offset -= index[axis] * buffer.strides()[axis];
      index[axis] = 0;
    }
  }
}

template <class Out>
std::vector<Out> download_sf16(const Buffer& buffer) {
  if (buffer.element_type() != ElementType::sf16)
    refuse("this buffer holds {}, and not sf16; download it as ints",
           to_string(buffer.element_type()));
  std::vector<Out> result(buffer.size());
  download_as<std::int16_t>(buffer, result.data());
  return result;
}

/// The least and the greatest offset of an element.
sfjit::Interval reach_of(const Buffer& buffer) {
  sfjit::Interval reach = sfjit::Interval::of(0);
  for (std::size_t axis = 0; axis < buffer.shape().size(); ++axis)
    reach = reach + sfjit::Interval{0, buffer.shape()[axis] - 1} *
                        sfjit::Interval::of(buffer.strides()[axis]);
  return reach;
}

}  // namespace

void Buffer::check_host_access() const { sfjit::pipeline::Recorder::check_host_access(*this); }

std::int16_t* Buffer::data() const {
  check_host_access();
  if (size_in_bytes(element_type_) != sizeof(std::int16_t))
    refuse("this buffer holds {}; reach its memory with address()", to_string(element_type_));
  return static_cast<std::int16_t*>(data_);
}

Buffer Buffer::slice(std::int64_t start, std::int64_t stop, std::int64_t step, int axis) const {
  if (axis < 0 || axis >= std::ssize(shape_))
    refuse("a buffer of shape ({}) has no axis {}", fmt::join(shape_, ", "), axis);
  const std::int64_t length = shape_[axis];
  const bool inside = step > 0 ? 0 <= start && start <= stop && stop <= length
                               : -1 <= stop && stop <= start && start < length;
  if (step == 0 || !inside)
    refuse("the slice {}:{}:{} does not lie within the length {}", start, stop, step, length);
  Shape shape = shape_, strides = strides_;
  shape[axis] = start == stop ? 0 : (stop - start - (step > 0 ? 1 : -1)) / step + 1;
  if (shape[axis] > 1) strides[axis] *= step;
  const bool is_empty = shape[axis] == 0 || size_ == 0;
  return view_of(*this, is_empty ? 0 : start * strides_[axis], shape, strides);
}

Buffer Buffer::transpose() const {
  return view_of(*this, 0, {shape_.rbegin(), shape_.rend()}, {strides_.rbegin(), strides_.rend()});
}

Buffer Buffer::reshape(const Shape& shape) const {
  if (!contiguous_) refuse("a view that is not contiguous cannot be reshaped; copy it first");
  return view_of(*this, 0, sfjit::runtime::shape_for(size_, shape));
}

Buffer Buffer::view(std::int64_t skipped, const Shape& shape, const Shape& strides) const {
  if (!strides.empty() && strides.size() != shape.size())
    refuse("a view of rank {} cannot have {} strides", shape.size(), strides.size());
  Buffer unmoved = view_of(*this, 0, shape, strides);
  if (unmoved.size() == 0) return unmoved;
  if (size_ == 0 || !(reach_of(unmoved) + sfjit::Interval::of(skipped)).within(reach_of(*this)))
    refuse("the view does not lie within its buffer");
  return view_of(*this, skipped, shape, strides);
}

Buffer Buffer::copy() const {
  Buffer result = device_.alloc(shape_, element_type_);
  sfjit::with_storage_type(
      element_type_, [&]<class T>(T) { download_as<T>(*this, static_cast<T*>(result.data_)); });
  sfjit::runtime::copy_twins_in_scope(*this, result);
  return sfjit::runtime::with_reals(result, sfjit::runtime::reals_of(*this));
}

std::vector<std::int16_t> Buffer::codes() const { return download_sf16<std::int16_t>(*this); }

std::vector<double> Buffer::values() const {
  std::vector<double> result = download_sf16<double>(*this);
  for (double& value : result) value /= sfjit::code_scale;
  return result;
}

std::vector<std::int64_t> Buffer::ints() const {
  std::vector<std::int64_t> result(size_);
  sfjit::with_storage_type(element_type_,
                           [&]<class T>(T) { download_as<T>(*this, result.data()); });
  return result;
}

}  // namespace sf
