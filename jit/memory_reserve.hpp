// LLVM is built without exceptions: it aborts if malloc fails, and a std::bad_alloc that unwinds
// through it leaves it broken. So the linker sends the library's allocations through this file,
// and inside LLVM none fails. The first that would frees a reserve instead, on which LLVM reaches
// its next safe point. If that runs out too, the allocation waits.
#pragma once

#include <cstddef>

namespace sfjit::jit {

/// Every call into LLVM stands in the scope of one. Scopes do not nest.
class MemoryReserve {
 public:
  /// Throws std::bad_alloc if that much cannot be set aside.
  [[nodiscard]] explicit MemoryReserve(std::size_t bytes);
  ~MemoryReserve();
  MemoryReserve(const MemoryReserve&) = delete;
  MemoryReserve& operator=(const MemoryReserve&) = delete;

  /// Whether an allocation has failed in the calling thread's scope.
  static bool is_spent() noexcept;
  /// Called when an allocation has failed. Says whether to try it again.
  static bool recover() noexcept;
  /// For a scope that will never end.
  static void forget() noexcept;

 private:
  struct Block;

  void release() noexcept;

  Block* blocks_ = nullptr;
};

}  // namespace sfjit::jit
