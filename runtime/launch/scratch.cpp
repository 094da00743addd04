#include "runtime/launch/scratch.hpp"

#include <cstring>

#include "runtime/builtins/grid.hpp"
#include "support/place.hpp"

namespace sfjit::runtime {

char* Scratch::reserve(std::size_t bytes) {
  constexpr std::size_t alignment = builtins::scratch_alignment;
  const std::size_t size = bytes + builtins::scratch_margin;
  if (size <= size_) return data_;
  *this = {};
  std::size_t room = size + alignment;
  block_.reset(std::calloc(room, 1));
  if (!block_) refuse("there is not enough memory for {} bytes of scratch", bytes);
  void* start = block_.get();
  data_ = static_cast<char*>(std::align(alignment, size, start, room));
  size_ = size;
  return data_;
}

void Scratch::touch() { std::memset(data_, 0, size_); }

}  // namespace sfjit::runtime
