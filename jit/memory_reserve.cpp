#include "jit/memory_reserve.hpp"

#include <cstdlib>
#include <new>
#include <string>
#include <utility>

#include "jit/compile_job.hpp"

// Otherwise LLVM's strings would grow inside libstdc++, whose allocations do not come here.
template class std::basic_string<char>;

namespace sfjit::jit {
namespace {

thread_local MemoryReserve* current = nullptr;

template <class Allocate>
void* until_allocated(Allocate allocate) noexcept {
  void* memory = allocate();
  while (!memory && MemoryReserve::recover()) memory = allocate();
  return memory;
}

void* until_made(void* (*make)(std::size_t), std::size_t bytes) {
  for (;; MemoryReserve::recover()) {
    try {
      return make(bytes);
    } catch (const std::bad_alloc&) {
      if (!current) throw;
    }
  }
}

}  // namespace

/// Small enough that malloc takes it from the thread's heap, where small allocations can reuse it.
struct MemoryReserve::Block {
  static constexpr std::size_t bytes = 120 << 10;
  Block* next;
};

MemoryReserve::MemoryReserve(std::size_t bytes) {
  for (std::size_t held = 0; held < bytes; held += Block::bytes) {
    void* const memory = std::malloc(Block::bytes);
    if (!memory) {
      release();
      throw std::bad_alloc();
    }
    blocks_ = new (memory) Block{blocks_};
  }
  current = this;
}

MemoryReserve::~MemoryReserve() {
  current = nullptr;
  release();
}

void MemoryReserve::release() noexcept {
  while (blocks_) std::free(std::exchange(blocks_, blocks_->next));
}

bool MemoryReserve::is_spent() noexcept { return current && !current->blocks_; }

bool MemoryReserve::recover() noexcept {
  if (!current) return false;
  is_spent() ? wait_for_memory() : current->release();
  return true;
}

void MemoryReserve::forget() noexcept { current = nullptr; }

}  // namespace sfjit::jit

// jit/CMakeLists.txt lists the same names. Those with _Zn are the forms of `operator new`.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

using sfjit::jit::until_allocated;
using sfjit::jit::until_made;
using std::size_t;

void* __real_malloc(size_t);
void* __real_calloc(size_t, size_t);
void* __real_realloc(void*, size_t);
void* __real__Znwm(size_t);
void* __real__Znam(size_t);
void* __real__ZnwmRKSt9nothrow_t(size_t, const std::nothrow_t&);
void* __real__ZnwmSt11align_val_tRKSt9nothrow_t(size_t, std::align_val_t, const std::nothrow_t&);

void* __wrap_malloc(size_t bytes) {
  return until_allocated([&] { return __real_malloc(bytes); });
}

void* __wrap_calloc(size_t count, size_t bytes) {
  return until_allocated([&] { return __real_calloc(count, bytes); });
}

void* __wrap_realloc(void* memory, size_t bytes) {
  if (bytes == 0) return __real_realloc(memory, 0);
  return until_allocated([&] { return __real_realloc(memory, bytes); });
}

void* __wrap__Znwm(size_t bytes) { return until_made(__real__Znwm, bytes); }
void* __wrap__Znam(size_t bytes) { return until_made(__real__Znam, bytes); }

void* __wrap__ZnwmRKSt9nothrow_t(size_t bytes, const std::nothrow_t& tag) {
  return until_allocated([&] { return __real__ZnwmRKSt9nothrow_t(bytes, tag); });
}

void* __wrap__ZnwmSt11align_val_tRKSt9nothrow_t(size_t bytes, std::align_val_t alignment,
                                                const std::nothrow_t& tag) {
  return until_allocated(
      [&] { return __real__ZnwmSt11align_val_tRKSt9nothrow_t(bytes, alignment, tag); });
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
