// Devices and their buffers.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sfjit/number.hpp"
#include "sfjit/result.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace sf {

class Buffer;
class Trace;

/// Runs kernels for `atreides-hw`, after the same checks as on the simulator.
class Driver {
 public:
  virtual ~Driver() = default;

  /// `buffers` and `scalars` (ints, and sf16 codes) are each in the order of the kernel's
  /// parameters, without the constexprs. A fault is thrown as a DeviceError.
  virtual Counters launch(const Trace& ir, const Dim3& grid, const std::optional<Dim3>& block,
                          std::span<const Buffer> buffers,
                          std::span<const std::int64_t> scalars) = 0;
  /// Whether the event counts are exact.
  virtual bool exact() const { return true; }
  /// Whether it takes buffers of ints. A launch with one is refused otherwise.
  virtual bool takes_ints() const { return false; }
};

/// The host's own memory, in any layout.
struct HostMemory {
  const void* address = nullptr;  ///< Of the first element.
  ElementType type = ElementType::sf16;
  Shape shape{};
  Shape strides{};  ///< In elements. Without them, it is row-major.
  bool writable = false;
  std::shared_ptr<void> owner{};  ///< Released after the last view has gone.
};

/// A handle to one of the process's devices.
class Device {
 public:
  /// `atreides-sim`, the simulator.
  Device() = default;
  /// "atreides-sim" or "atreides-hw".
  explicit Device(std::string_view name);

  const char* name() const;
  bool operator==(const Device&) const = default;

  /// A buffer of zeros.
  Buffer alloc(const Shape& shape, ElementType type = ElementType::sf16) const;
  /// Quantizes, through the policy. Without a shape, the buffer is flat.
  Buffer upload(std::span<const double> values, const Shape& shape = {}) const;
  Buffer upload(std::span<const float> values, const Shape& shape = {}) const;
  Buffer upload(std::initializer_list<double> values, const Shape& shape = {}) const;
  /// Widens to 16 bits.
  Buffer upload(const HostArray& array) const;
  /// -32768 is clamped, and is an overflow through the policy.
  Buffer upload_codes(std::span<const std::int16_t> codes, const Shape& shape = {}) const;
  /// Borrows the memory, in constant time. It must outlive the buffer and its views.
  Buffer wrap(std::span<std::int16_t> memory, const Shape& shape = {}) const;
  /// A buffer of ints. One that does not fit the type is refused, whatever the policy.
  Buffer upload_ints(std::span<const std::int64_t> ints, ElementType type,
                     const Shape& shape = {}) const;
  /// The same for what `sf::fixed` gave. The buffer remembers the reals, and so do its copies.
  Buffer upload_fixed(std::span<const Literal> ints, ElementType type,
                      const Shape& shape = {}) const;
  /// Borrows the memory as `wrap` does, for a buffer of ints.
  Buffer wrap_ints(std::span<std::int16_t> memory, const Shape& shape = {}) const;
  Buffer wrap_ints(std::span<std::int32_t> memory, const Shape& shape = {}) const;
  Buffer wrap_ints(std::span<std::int64_t> memory, const Shape& shape = {}) const;
  /// As `wrap`, for memory that may be read-only, strided or owned.
  Buffer borrow(const HostMemory& memory) const;
  /// Borrows a CPU tensor of signed integers of the type's size, and calls its deleter after the
  /// last view has gone. A tensor that is refused stays the caller's. Before DLPack 1.0 a tensor
  /// cannot say whether it may be written, so it is read-only unless the caller knows better.
  Buffer from_dlpack(DLManagedTensor* managed, ElementType type = ElementType::sf16,
                     bool writable = false) const;
  /// The same for DLPack 1.x, whose tensors say so themselves.
  Buffer from_dlpack_versioned(DLManagedTensorVersioned* managed,
                               ElementType type = ElementType::sf16) const;

  /// For `atreides-hw` only. A launch under way keeps the driver that it started with.
  void attach(std::shared_ptr<Driver> replacement) const;
  void detach() const;

 private:
  friend struct Internals;
  bool hardware_ = false;
};

/// A view of sf16 codes, or of ints, on a device. Copies of a Buffer share its memory.
class Buffer {
 public:
  /// An empty buffer on the simulator.
  Buffer() = default;

  Device device() const { return device_; }
  ElementType element_type() const { return element_type_; }
  const Shape& shape() const { return shape_; }
  /// In elements.
  const Shape& strides() const { return strides_; }
  std::int64_t size() const { return size_; }
  /// Whether the elements lie in row-major order with no gaps, as a launch requires.
  bool contiguous() const { return contiguous_; }
  /// A kernel that stores to a buffer that is not is refused before its launch.
  bool writable() const { return writable_; }
  /// Refuses elements that are wider than 16 bits.
  std::int16_t* data() const;
  /// The first element, of any type.
  void* address() const { return data_; }
  /// Refuses a buffer that has contents only during a call of a pipeline. Whatever here reads the
  /// elements calls it, and so should a host before it uses `address`.
  void check_host_access() const;

  /// The elements `start, start + step, ...` before `stop`, along one axis.
  Buffer slice(std::int64_t start, std::int64_t stop, std::int64_t step = 1, int axis = 0) const;
  /// The axes in reverse.
  Buffer transpose() const;
  /// Needs a contiguous buffer.
  Buffer reshape(const Shape& shape) const;
  /// Any other view of its memory, whose first element lies `skipped` elements from its own.
  /// Without strides it is row-major. It must keep between the first and the last element.
  Buffer view(std::int64_t skipped, const Shape& shape, const Shape& strides = {}) const;
  /// A contiguous copy on the same device.
  Buffer copy() const;

  /// These download sf16 in row-major order. As in a kernel, -32768 reads as -32767.
  std::vector<std::int16_t> codes() const;
  std::vector<double> values() const;
  /// Likewise ints, or the codes of sf16.
  std::vector<std::int64_t> ints() const;
  /// Shares the memory until the consumer calls the tensor's deleter.
  DLManagedTensorVersioned* to_dlpack_versioned() const;
  /// The same before DLPack 1.0, which cannot mark memory as read-only, so that is refused.
  DLManagedTensor* to_dlpack() const;

 private:
  friend struct Internals;

  Device device_;
  std::shared_ptr<void> owner_;
  void* data_ = nullptr;
  ElementType element_type_ = ElementType::sf16;
  Shape shape_{0}, strides_{1};
  std::int64_t size_ = 0;
  bool contiguous_ = true, writable_ = true;
};

}  // namespace sf
