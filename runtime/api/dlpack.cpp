#include "runtime/api/dlpack.hpp"

#include "runtime/api/buffer.hpp"
#include "runtime/api/shapes.hpp"
#include "support/place.hpp"

namespace sf {
namespace {

using sfjit::refuse;

constexpr std::uint32_t major_version = 1;

template <class Managed>
Buffer imported(Device device, Managed* managed, ElementType type, bool is_writable) {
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
  const void* const data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  sfjit::runtime::check_memory(data, sfjit::runtime::element_count(shape), type);
  const std::shared_ptr<Managed> owner(managed, [](Managed* self) {
    if (self->deleter) self->deleter(self);
  });
  return sfjit::runtime::make_buffer(device, {data, type, shape, strides, is_writable, owner});
}

template <class Managed>
Managed* exported(const Buffer& buffer) {
  struct Export {
    Buffer buffer;
    Shape shape, strides;
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set below.
    Managed managed{};
  };
  buffer.check_host_access();
  auto* const held = new Export{buffer, buffer.shape(), buffer.strides()};
  held->managed.dl_tensor = {
      .data = buffer.address(),
      .device = {kDLCPU, 0},
      .ndim = static_cast<int>(held->shape.size()),
      .dtype = {kDLInt, static_cast<std::uint8_t>(8 * size_in_bytes(buffer.element_type())), 1},
      .shape = held->shape.data(),
      .strides = held->strides.data()};
  held->managed.manager_ctx = held;
  held->managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  return &held->managed;
}

}  // namespace

Buffer Device::from_dlpack(DLManagedTensor* managed, ElementType type, bool writable) const {
  if (!managed) refuse("the DLPack tensor is a null pointer");
  return imported(*this, managed, type, writable);
}

Buffer Device::from_dlpack_versioned(DLManagedTensorVersioned* managed, ElementType type) const {
  if (!managed) refuse("the DLPack tensor is a null pointer");
  if (const auto [major, minor] = managed->version; major != major_version)
    refuse("the tensor is of DLPack {}.{}, and sfjit speaks {}.x", major, minor, major_version);
  return imported(*this, managed, type, (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0);
}

DLManagedTensor* Buffer::to_dlpack() const {
  if (!writable_)
    refuse("this buffer is read-only, which DLPack before 1.0 cannot say; copy it first");
  return exported<DLManagedTensor>(*this);
}

DLManagedTensorVersioned* Buffer::to_dlpack_versioned() const {
  auto* const managed = exported<DLManagedTensorVersioned>(*this);
  managed->version = {major_version, 0};
  managed->flags = writable_ ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY;
  return managed;
}

}  // namespace sf
