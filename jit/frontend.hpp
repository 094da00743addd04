// The two halves of `compile`, which are apart because each is slow to build.
#pragma once

#include <memory>
#include <string>

#include "jit/jit.hpp"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace sfjit::jit {

/// Clang's version, and that of our use of it.
std::string compiler_banner();

/// Parses the C. On failure it gives null, with Clang's messages in `errors`. A job that has to
/// stop gets part of the module.
[[gnu::visibility("hidden")]] std::unique_ptr<llvm::Module> run_frontend(const Unit& unit,
                                                                         llvm::LLVMContext& context,
                                                                         std::string& errors);

}  // namespace sfjit::jit
