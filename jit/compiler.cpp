// From Clang's IR to machine code.
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LowerExpectIntrinsic.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <pthread.h>

#include <cstring>
#include <future>
#include <mutex>

#include "jit/frontend.hpp"
#include "sfjit/errors.hpp"
#include "support/fork_gate.hpp"

namespace sfjit::jit {
namespace {

constexpr const char* triple = "x86_64-unknown-linux-gnu";

// Part of the cache key: raise it with any change to the passes or the code generator's options.
constexpr const char* pipeline_version = "sfjit pipeline 3";

constexpr std::size_t compiler_stack_bytes = 16 << 20;

/// The C is already vectorised, so these few passes give the code of -O2 in a third of its time.
void optimise(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);

  llvm::FunctionPassManager clean_up;
  clean_up.addPass(llvm::LowerExpectIntrinsicPass());
  clean_up.addPass(llvm::SROAPass(llvm::SROAOptions::ModifyCFG));
  clean_up.addPass(llvm::EarlyCSEPass());
  clean_up.addPass(llvm::SimplifyCFGPass());

  llvm::ModulePassManager passes;
  passes.addPass(llvm::AlwaysInlinerPass(/*InsertLifetime=*/false));
  passes.addPass(llvm::createModuleToFunctionPassAdaptor(std::move(clean_up)));
  passes.run(module, modules);
}

std::unique_ptr<llvm::TargetMachine> make_machine() {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  });
  std::string error;
  const llvm::Triple parsed(triple);
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(parsed, error);
  if (!target) throw sf::InternalError(error);
  // Each function carries its own processor and features, from Clang's flags.
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(parsed, "x86-64", "", {}, llvm::Reloc::PIC_,
                                  llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less));
}

/// Without a handler, an error in the back end would end the process.
void collect_error(const llvm::DiagnosticInfo* info, void* errors) {
  if (info->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info->print(printer);
}

std::string compile_here(const Unit& unit, Output output) {
  const std::unique_ptr<llvm::TargetMachine> machine = make_machine();
  std::string errors;
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = run_frontend(unit, context, errors);
  if (!module) throw sf::InternalError("Clang refused the generated C:\n" + errors);
  errors.clear();
  context.setDiagnosticHandlerCallBack(collect_error, &errors);
  optimise(*module, *machine);

  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (output == Output::llvm) {
    module->print(stream, nullptr);
  } else {
    llvm::legacy::PassManager passes;
    const auto kind = output == Output::object ? llvm::CodeGenFileType::ObjectFile
                                               : llvm::CodeGenFileType::AssemblyFile;
    if (machine->addPassesToEmitFile(passes, stream, nullptr, kind))
      throw sf::InternalError("LLVM cannot emit code");
    passes.run(*module);
  }
  if (!errors.empty()) throw sf::InternalError("LLVM could not generate code: " + errors);
  return std::string(bytes);
}

}  // namespace

Unit make_unit(std::string source, std::string_view header, const Target& target) {
  Unit unit{std::move(source),
            header,
            compiler_banner() + ", " + pipeline_version,
            {"-triple",
             triple,
             "-std=c99",
             "-O1",
             "-disable-llvm-passes",
             "-disable-llvm-verifier",
             "-ffreestanding",
             "-nostdsysteminc",
             "-nobuiltininc",
             "-discard-value-names",
             "-relaxed-aliasing",
             "-disable-lifetime-markers",
             "-w",
             "-mrelocation-model",
             "pic",
             "-pic-level",
             "2",
             "-target-cpu",
             target.cpu,
             "-mprefer-vector-width=512",
             "-tune-cpu",
             "generic"}};
  for (const std::string& feature : target.features) {
    unit.flags.insert(unit.flags.end(), {"-target-feature", feature});
  }
  return unit;
}

std::string compile(const Unit& unit, Output output) {
  const ForkGate::Pass pass;
  // The host's thread may have little stack, and Clang recurses.
  std::packaged_task<std::string()> task([&] { return compile_here(unit, output); });
  const auto run = [](void* argument) -> void* {
    (*static_cast<decltype(task)*>(argument))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, compiler_stack_bytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, &task);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    throw sf::LaunchError(std::string("cannot start a thread to compile on: ") +
                          std::strerror(error));
  }
  pthread_join(thread, nullptr);
  return task.get_future().get();
}

}  // namespace sfjit::jit
