// Tells gdb and perf the names of generated functions, where SFJIT_REGISTER asks for it. The names
// are given here, at load time, so that they stay out of the C and out of the cache key.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace sfjit::jit {

struct Function {
  std::string name;
  std::uint64_t address, size;
};

/// The caller keeps constructors and destructors from running at once.
class DebugInfo {
 public:
  explicit DebugInfo(std::span<const Function> functions);
  ~DebugInfo();
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;

 private:
  struct GdbEntry;
  std::unique_ptr<GdbEntry> gdb_;
};

}  // namespace sfjit::jit
