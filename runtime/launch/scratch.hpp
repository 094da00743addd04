#pragma once

#include <cstdlib>
#include <memory>

namespace sfjit::runtime {

/// Memory for the tiles of one running program. It only grows.
class Scratch {
 public:
  /// Allocates only if it has fewer bytes. What it held is lost then.
  char* reserve(std::size_t bytes);
  /// Makes the system provide its pages now, and not when a program first writes them.
  void touch();

 private:
  std::unique_ptr<void, void (*)(void*)> block_{nullptr, std::free};
  char* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace sfjit::runtime
