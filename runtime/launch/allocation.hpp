// What sfjit knows of memory that it has allocated itself. It is the deleter of the buffer's owner,
// so every view finds it.
#pragma once

#include <cstdlib>

#include "sfjit/device.hpp"
#include "support/internals.hpp"

namespace sfjit::runtime {

struct Allocation {
  void* data = nullptr;
  std::int64_t size = 0;
  sf::ElementType type = sf::ElementType::sf16;
  bool is_state = false;
  /// Whether it only stands for memory of a recorded pipeline, and so never gets its contents.
  bool is_stand_in = false;

  void operator()(void* block) const { std::free(block); }

  /// Null for the host's own memory.
  static Allocation* of(const std::shared_ptr<void>& owner) {
    return std::get_deleter<Allocation>(owner);
  }
  static Allocation* of(const sf::Buffer& buffer) { return of(sf::Internals::owner(buffer)); }
};

}  // namespace sfjit::runtime
