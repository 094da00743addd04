#include "jit/frontend.hpp"

#include <clang/Basic/Version.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "jit/compile_job.hpp"

// Debian's LLVM expects Polly to be linked in, and we want none of it.
llvm::PassPluginLibraryInfo getPollyPluginInfo() {  // NOLINT(readability-identifier-naming)
  return {LLVM_PLUGIN_API_VERSION, "Polly", "", [](llvm::PassBuilder&) {}};
}

namespace sfjit::jit {
namespace {

/// Has a safe point after each function.
class StoppableAction final : public clang::EmitLLVMOnlyAction {
 public:
  using EmitLLVMOnlyAction::EmitLLVMOnlyAction;

 private:
  struct Stopper final : clang::ASTConsumer {
    bool HandleTopLevelDecl(clang::DeclGroupRef) override { return !stop_at_safe_point(); }
  };

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(EmitLLVMOnlyAction::CreateASTConsumer(compiler, file));
    consumers.push_back(std::make_unique<Stopper>());
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }
};

}  // namespace

std::string compiler_banner() { return clang::getClangFullVersion(); }

std::unique_ptr<llvm::Module> run_frontend(const Unit& unit, llvm::LLVMContext& context,
                                           std::string& errors) {
  // Clang sees these two files and no others.
  const auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  if (files->setCurrentWorkingDirectory("/")) return nullptr;
  files->addFile("/kernel.c", 0, llvm::MemoryBuffer::getMemBufferCopy(unit.source));
  files->addFile("/sf16_builtins.h", 0, llvm::MemoryBuffer::getMemBufferCopy(unit.header));

  std::vector<const char*> arguments{"/kernel.c"};
  for (const std::string& flag : unit.flags) arguments.push_back(flag.c_str());

  llvm::raw_string_ostream messages(errors);
  clang::DiagnosticOptions options;
  clang::TextDiagnosticPrinter printer(messages, options);
  auto invocation = std::make_shared<clang::CompilerInvocation>();
  const auto diagnostics =
      clang::CompilerInstance::createDiagnostics(*files, options, &printer, false);
  if (!clang::CompilerInvocation::CreateFromArgs(*invocation, arguments, *diagnostics))
    return nullptr;

  clang::CompilerInstance compiler(std::move(invocation));
  compiler.createVirtualFileSystem(files, &printer);
  compiler.createDiagnostics(&printer, false);
  compiler.setVerboseOutputStream(messages);
  StoppableAction action(&context);
  return compiler.ExecuteAction(action) ? action.takeModule() : nullptr;
}

}  // namespace sfjit::jit
