#include <dlpack/dlpack.h>

#include "runtime/api/buffer.hpp"
#include "runtime/api/shapes.hpp"
#include "support/place.hpp"

namespace sf {
namespace {

using sfjit::refuse;

struct Exported {
  Buffer buffer;
  Shape shape, strides;
  DLManagedTensor managed{
      {nullptr, {kDLCPU, 0}, 0, {kDLInt, 16, 1}, nullptr, nullptr, 0}, nullptr, nullptr};
};

}  // namespace

Buffer Device::from_dlpack(DLManagedTensor* managed, ElementType type) const {
  if (!managed) refuse("the DLPack tensor is a null pointer");
  const DLTensor& tensor = managed->dl_tensor;
  if (tensor.device.device_type != kDLCPU) refuse("the DLPack tensor is not in the CPU's memory");
  const int bits = 8 * size_in_bytes(type);
  if (tensor.dtype.code != kDLInt || tensor.dtype.bits != bits || tensor.dtype.lanes != 1) {
    refuse("the DLPack tensor must hold int{}{}, not {} bits of type code {}", bits,
           type == ElementType::sf16 ? " codes" : "", tensor.dtype.bits, tensor.dtype.code);
  }
  if (tensor.ndim < 0 || (tensor.ndim > 0 && !tensor.shape))
    refuse("the DLPack tensor has no shape");
  const Shape shape(tensor.shape, tensor.shape + tensor.ndim);
  const Shape strides =
      tensor.strides ? Shape(tensor.strides, tensor.strides + tensor.ndim) : Shape();
  void* const data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  sfjit::runtime::check_memory(data, sfjit::runtime::element_count(shape), type);
  const std::shared_ptr<DLManagedTensor> owner(managed, [](DLManagedTensor* self) {
    if (self->deleter) self->deleter(self);
  });
  return sfjit::runtime::make_buffer(*this, owner, type, data, shape, strides);
}

DLManagedTensor* Buffer::to_dlpack() const {
  auto* const exported = new Exported{*this, shape_, strides_};
  DLTensor& tensor = exported->managed.dl_tensor;
  tensor.data = data_;
  tensor.dtype.bits = static_cast<std::uint8_t>(8 * size_in_bytes(element_type_));
  tensor.ndim = static_cast<int>(shape_.size());
  tensor.shape = exported->shape.data();
  tensor.strides = exported->strides.data();
  exported->managed.manager_ctx = exported;
  exported->managed.deleter = [](DLManagedTensor* self) {
    delete static_cast<Exported*>(self->manager_ctx);
  };
  return &exported->managed;
}

}  // namespace sf
