// A pipeline's inputs and outputs, and the real numbers that their codes stand for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>

#include "sfjit/device.hpp"

namespace sf {

/// The host's own memory for an input: an array, a vector, a span, or an address and its bytes.
struct InputMemory {
  InputMemory(const void* data, std::size_t bytes) : data(data), bytes(bytes) {}
  template <std::ranges::contiguous_range Memory>
  InputMemory(const Memory& memory)
      : InputMemory(std::data(memory), std::size(memory) * sizeof *std::data(memory)) {}

  const void* data;
  std::size_t bytes;
};

/// Likewise for an output.
struct OutputMemory {
  OutputMemory(void* data, std::size_t bytes) : data(data), bytes(bytes) {}
  template <std::ranges::contiguous_range Memory>
  OutputMemory(Memory&& memory)  // NOLINT(bugprone-forwarding-reference-overload): it is no range
      : OutputMemory(std::data(memory), std::size(memory) * sizeof *std::data(memory)) {}

  void* data;
  std::size_t bytes;
};

struct Scale {
  double step = 1;          ///< A real is its code, or its int, times this.
  bool is_complex = false;  ///< Whether the last axis has a real and an imaginary part.
};

/// An input or an output.
struct Port {
  std::string name;
  Shape shape;
  ElementType type = ElementType::sf16;
  std::int64_t size = 0;
  /// A converted pipeline's ports have one, and so can do the following.
  std::optional<Scale> scale{};

  /// Rounds to nearest. A real beyond the range, which includes both its ends, saturates and is an
  /// overflow through the policy. NaN becomes 0 and is invalid. On one thread, only such an event
  /// allocates. `threads` is as for a call, and serves a large port.
  void quantize(std::span<const float> reals, OutputMemory codes, int threads = 1) const;
  void quantize(std::span<const double> reals, OutputMemory codes, int threads = 1) const;
  void dequantize(InputMemory codes, std::span<float> reals) const;
  void dequantize(InputMemory codes, std::span<double> reals) const;
};

}  // namespace sf
