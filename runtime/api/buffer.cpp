#include "runtime/api/buffer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "number/quantize.hpp"
#include "runtime/api/shapes.hpp"
#include "support/internals.hpp"
#include "support/place.hpp"

namespace sfjit::runtime {

sf::Buffer make_buffer(sf::Device device, std::shared_ptr<void> owner, std::int16_t* data,
                       sf::Shape shape, sf::Shape strides) {
  using sf::Internals;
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
  Internals::data(buffer) = data;
  Internals::shape(buffer) = std::move(shape);
  Internals::strides(buffer) = strides.empty() ? std::move(dense) : std::move(strides);
  return buffer;
}

}  // namespace sfjit::runtime

namespace sf {
namespace {

using sfjit::refuse;
using sfjit::runtime::make_buffer;

/// Writes the elements in row-major order.
template <class Out, class Convert>
void download(const Buffer& buffer, Out* out, Convert convert) {
  const auto read = [&](std::int64_t offset) {
    return convert(std::max<std::int16_t>(buffer.data()[offset], -max_code));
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

}  // namespace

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
  return make_buffer(device_, owner_, is_empty ? data_ : data_ + start * strides_[axis], shape,
                     strides);
}

Buffer Buffer::transpose() const {
  return make_buffer(device_, owner_, data_, {shape_.rbegin(), shape_.rend()},
                     {strides_.rbegin(), strides_.rend()});
}

Buffer Buffer::reshape(const Shape& shape) const {
  if (!contiguous_) refuse("a view that is not contiguous cannot be reshaped; copy it first");
  return make_buffer(device_, owner_, data_, sfjit::runtime::shape_for(size_, shape));
}

Buffer Buffer::copy() const {
  Buffer result = device_.alloc(shape_);
  download(*this, result.data(), std::identity());
  return result;
}

std::vector<std::int16_t> Buffer::codes() const {
  std::vector<std::int16_t> result(size_);
  download(*this, result.data(), std::identity());
  return result;
}

std::vector<double> Buffer::values() const {
  std::vector<double> result(size_);
  download(*this, result.data(), [](double code) { return code / sfjit::code_scale; });
  return result;
}

}  // namespace sf
