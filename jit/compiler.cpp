// From Clang's IR to machine code.
#include <llvm/IR/Constants.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LowerExpectIntrinsic.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <mutex>

#include "jit/compile_job.hpp"
#include "jit/frontend.hpp"
#include "jit/memory_reserve.hpp"
#include "sfjit/errors.hpp"

namespace sfjit::jit {
namespace {

// Part of the cache key: raise it with any change to the passes or the code generator's options.
constexpr const char* pipeline_version = "sfjit pipeline 6";

/// What the code generator may need for one function, which the writers of C keep short.
std::size_t reserve_for(const Unit& unit) {
  constexpr std::size_t least = 2 << 20, for_each_byte = 128, most = 24 << 20;
  return std::min(least + for_each_byte * unit.source.size(), most);
}

bool is_defined(const llvm::Function& function) { return !function.isDeclaration(); }

bool is_builtin(const llvm::Function& function) {
  return is_defined(function) && function.hasFnAttribute(llvm::Attribute::AlwaysInline);
}

/// LLVM's own inliner would do the whole module at once, with no safe point.
void inline_builtins(llvm::Function& function) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) calls.push_back(call);
  }
  // From the last to the first, since inlining splits a block and moves all that follows the call.
  while (!calls.empty()) {
    llvm::CallBase& call = *calls.back();
    calls.pop_back();
    if (!call.getCalledFunction() || !is_builtin(*call.getCalledFunction())) continue;
    llvm::InlineFunctionInfo inlined;
    llvm::InlineFunction(call, inlined, /*MergeAttributes=*/true, nullptr,
                         /*InsertLifetime=*/false);
    calls.insert(calls.end(), inlined.InlinedCallSites.begin(), inlined.InlinedCallSites.end());
  }
}

/// LLVM 22.1's InstCombine moves a masked load down to a select on its mask, and past any store
/// between them. Under another name the load is a call that only reads.
void hide_masked_loads(llvm::Module& module, bool hides) {
  constexpr llvm::StringRef shown = "llvm.masked.load", hidden = "sfjit.masked.load";
  for (llvm::Function& function : module) {
    if (llvm::StringRef name = function.getName(); name.consume_front(hides ? shown : hidden))
      function.setName(((hides ? hidden : shown) + name).str());
  }
}

/// The C is already vectorised, so a few passes give the code of -O2 in a third of its time. Code
/// for Cortex-M is mostly scalar, and never waited for, so it gets all of -O2's but the unrolling.
void optimise(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = false;
  // The passes have put each sum's terms in the order that spares registers.
  llvm::PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback(
      [](llvm::StringRef pass, const llvm::Any&) { return pass != "ReassociatePass"; });
  llvm::PassBuilder builder(&machine, tuning, std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);

  llvm::FunctionPassManager clean_up;
  clean_up.addPass(llvm::LowerExpectIntrinsicPass());
  clean_up.addPass(llvm::SROAPass(llvm::SROAOptions::ModifyCFG));
  clean_up.addPass(llvm::EarlyCSEPass());
  clean_up.addPass(llvm::SimplifyCFGPass());
  if (module.getTargetTriple().isThumb()) {
    clean_up.addPass(builder.buildFunctionSimplificationPipeline(llvm::OptimizationLevel::O2,
                                                                 llvm::ThinOrFullLTOPhase::None));
  }

  hide_masked_loads(module, true);
  std::vector<llvm::Function*> builtins;
  for (llvm::Function& function : module) {
    if (is_builtin(function)) builtins.push_back(&function);
    if (is_builtin(function) || function.isDeclaration()) continue;
    safe_point();
    inline_builtins(function);
    clean_up.run(function, functions);
    functions.clear();
  }
  hide_masked_loads(module, false);
  for (llvm::Function* builtin : builtins) builtin->dropAllReferences();
  for (llvm::Function* builtin : builtins) builtin->eraseFromParent();
}

/// The code generator cannot be stopped, so a job that has to stop empties every function.
class SafePointPass final : public llvm::FunctionPass {
 public:
  explicit SafePointPass(bool& has_stopped) : FunctionPass(id), has_stopped_(has_stopped) {}

  bool runOnFunction(llvm::Function& current) override {
    if (has_stopped_ || !stop_at_safe_point()) return false;
    for (llvm::Function& function : *current.getParent()) {
      if (function.isDeclaration()) continue;
      function.dropAllReferences();
      llvm::LLVMContext& context = function.getContext();
      new llvm::UnreachableInst(context, llvm::BasicBlock::Create(context, "", &function));
    }
    return has_stopped_ = true;
  }

 private:
  static inline char id = 0;
  bool& has_stopped_;
};

void generate_code(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType kind,
                   llvm::raw_pwrite_stream& stream) {
  bool has_stopped = false;
  llvm::legacy::PassManager passes;
  // All functions go through the first few passes before any goes through the rest.
  passes.add(new SafePointPass(has_stopped));
  if (machine.addPassesToEmitFile(passes, stream, nullptr, kind))
    throw sf::InternalError("LLVM cannot emit code");
  passes.add(new SafePointPass(has_stopped));
  passes.run(module);
}

void start_llvm() {
  static std::once_flag started;
  std::call_once(started, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeARMTargetInfo();
    LLVMInitializeARMTarget();
    LLVMInitializeARMTargetMC();
    LLVMInitializeARMAsmPrinter();
    LLVMInitializeARMAsmParser();
    llvm::install_fatal_error_handler([](void*, const char* reason, bool) { halt_job(reason); });
  });
}

std::unique_ptr<llvm::TargetMachine> make_machine(const llvm::Module& module) {
  const llvm::Triple& triple = module.getTargetTriple();
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target) throw sf::InternalError(error);
  // Each function carries its own processor and features, from Clang's flags. For Thumb the machine
  // needs them too, since it writes them into the object file for the linker to check.
  if (triple.isThumb()) {
    const llvm::Function& any = *llvm::find_if(module, is_defined);
    llvm::TargetOptions options;
    options.FloatABIType = llvm::FloatABI::Soft;
    options.EABIVersion = llvm::EABI::GNU;  // so that it calls memcpy, and not __aeabi_memcpy
    return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
        triple, any.getFnAttribute("target-cpu").getValueAsString(),
        any.getFnAttribute("target-features").getValueAsString(), options, llvm::Reloc::Static,
        llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
  }
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, triple.isAArch64() ? "generic" : "x86-64", "", {}, llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less));
}

/// Without a handler, an error in the back end would end the process.
void collect_error(const llvm::DiagnosticInfo* info, void* errors) {
  if (info->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info->print(printer);
}

/// `edit` comes just before the code generator.
std::string compile_edited(const Unit& unit, Output output,
                           llvm::function_ref<void(llvm::Module&, llvm::TargetOptions&)> edit) {
  const MemoryReserve reserve(reserve_for(unit));
  start_llvm();
  std::string errors;
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = run_frontend(unit, context, errors);
  safe_point();
  if (!module) throw sf::InternalError("Clang refused the generated C:\n" + errors);
  errors.clear();
  context.setDiagnosticHandlerCallBack(collect_error, &errors);
  const std::unique_ptr<llvm::TargetMachine> machine = make_machine(*module);
  optimise(*module, *machine);
  edit(*module, machine->Options);

  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (output == Output::llvm) {
    module->print(stream, nullptr);
  } else {
    using Kind = llvm::CodeGenFileType;
    generate_code(*module, *machine,
                  output == Output::object ? Kind::ObjectFile : Kind::AssemblyFile, stream);
  }
  safe_point();
  if (!errors.empty()) throw sf::InternalError("LLVM could not generate code: " + errors);
  return std::string(bytes);
}

std::vector<std::string> flags_for(const Target& target) {
  if (target.family() == Family::cortex_m) {
    return {"-triple",
            target.has("mve") ? "thumbv8.1m.main-unknown-none-eabi" : "thumbv7em-unknown-none-eabi",
            "-target-cpu",
            target.cpu,
            "-target-abi",
            "aapcs",
            "-mfloat-abi",
            "soft",
            "-mrelocation-model",
            "static",
            "-mframe-pointer=none"};
  }
  const bool is_arm = target.family() == Family::aarch64;
  return {"-triple", is_arm ? "aarch64-unknown-linux-gnu" : "x86_64-unknown-linux-gnu",
          // Without one LLVM cannot align the stack, and spilled vectors straddle cache lines.
          "-mframe-pointer=all", "-disable-lifetime-markers", "-mrelocation-model", "pic",
          "-pic-level", "2", "-target-cpu", is_arm ? "generic" : target.cpu,
          "-mprefer-vector-width=512", "-tune-cpu", "generic"};
}

}  // namespace

Unit make_unit(std::string source, std::string_view header, const Target& target) {
  Unit unit{std::move(source), header, compiler_banner() + ", " + pipeline_version,
            flags_for(target)};
  unit.flags.insert(
      unit.flags.end(),
      {"-std=c99", "-O1", "-disable-llvm-passes", "-disable-llvm-verifier", "-ffreestanding",
       "-nostdsysteminc", "-nobuiltininc", "-discard-value-names", "-relaxed-aliasing", "-w"});
  for (const std::string& feature : target.features) {
    unit.flags.insert(unit.flags.end(), {"-target-feature", feature});
  }
  return unit;
}

std::string compile(const Unit& unit, Output output) {
  return compile_edited(unit, output, [](llvm::Module&, llvm::TargetOptions&) {});
}

std::string compile_exporting(const Unit& unit, const Exports& exports) {
  return compile_edited(
      unit, Output::object, [&](llvm::Module& module, llvm::TargetOptions& options) {
        options.FunctionSections = options.EmitStackSizeSection = true;
        const std::string& name = exports.functions[0].second;
        if (llvm::GlobalVariable* const array = module.getNamedGlobal(exports.array))
          array->setInitializer(
              llvm::ConstantDataArray::getString(module.getContext(), exports.bytes));
        for (llvm::GlobalObject& symbol : module.global_objects()) {
          if (symbol.isDeclaration()) continue;
          symbol.setLinkage(llvm::GlobalValue::InternalLinkage);
          symbol.setName(name + "." + symbol.getName().str());
        }
        // The JIT's code starts a page. Here too its loops should lie as they do within cache
        // lines.
        if (!module.getTargetTriple().isThumb())
          llvm::find_if(module, is_defined)->setAlignment(llvm::Align(64));
        for (const auto& [in_c, exported] : exports.functions) {
          llvm::Function* const function = module.getFunction((name + ".").append(in_c));
          function->setLinkage(llvm::GlobalValue::ExternalLinkage);
          function->setName(exported);
        }
      });
}

}  // namespace sfjit::jit
