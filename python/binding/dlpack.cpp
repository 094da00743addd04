#include "python/binding/dlpack.hpp"

#include "runtime/api/dlpack.hpp"

namespace sfjit::python {
namespace {

// A capsule owns its tensor until a consumer takes that over, and puts "used_" before the name.
template <class Managed>
constexpr const char* name_for =
    std::same_as<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";

/// Null if the capsule holds something else, or has been used.
template <class Managed>
Managed* tensor_in(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, name_for<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, name_for<Managed>));
}

template <class Managed>
py::object enclose(Managed* tensor) {
  PyObject* const capsule = PyCapsule_New(tensor, name_for<Managed>, [](PyObject* self) {
    if (auto* const unused = tensor_in<Managed>(self)) unused->deleter(unused);
  });
  if (capsule) return py::reinterpret_steal<py::object>(capsule);
  tensor->deleter(tensor);
  throw py::error_already_set();
}

}  // namespace

py::object to_capsule(const sf::Buffer& buffer, bool is_versioned, bool is_copy) {
  if (!is_versioned) return enclose(buffer.to_dlpack());
  DLManagedTensorVersioned* const tensor = buffer.to_dlpack_versioned();
  if (is_copy) tensor->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  return enclose(tensor);
}

sf::Buffer from_capsule(const sf::Device& device, const py::capsule& capsule, sf::ElementType type,
                        bool writable) {
  auto* const versioned = tensor_in<DLManagedTensorVersioned>(capsule.ptr());
  auto* const legacy = tensor_in<DLManagedTensor>(capsule.ptr());
  if (!versioned && !legacy)
    throw sf::LaunchError("the capsule holds no DLPack tensor, or it has been used");
  if (versioned && versioned->version.major == 1 &&
      (versioned->flags & DLPACK_FLAG_BITMASK_IS_COPIED) != 0) {
    throw sf::LaunchError(
        "the DLPack producer gave a copy of its memory, and so it cannot be borrowed; sf.upload "
        "copies it");
  }
  sf::Buffer buffer = versioned ? device.from_dlpack_versioned(versioned, type)
                                : device.from_dlpack(legacy, type, writable);
  PyCapsule_SetName(capsule.ptr(), versioned ? "used_dltensor_versioned" : "used_dltensor");
  return buffer;
}

}  // namespace sfjit::python
