// Links object files into the process with ORC, one JITDylib for each.
#include <fmt/core.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>

#include <cstring>
#include <mutex>

#include "jit/checked.hpp"
#include "jit/debug_info.hpp"
#include "jit/jit.hpp"
#include "jit/memory_reserve.hpp"
#include "jit/refusals.hpp"
#include "sfjit/errors.hpp"
#include "support/fork_gate.hpp"

namespace sfjit::jit {
namespace {

namespace orc = llvm::orc;

// Linking and unloading have no safe point, so their reserves hold all that they need.
constexpr std::size_t least_reserve = 200 << 10, reserve_for_each_byte = 8;

/// Notes where the functions of the last link went.
class FunctionRecorder final : public orc::ObjectLinkingLayer::Plugin {
 public:
  std::vector<Function> functions;

  void modifyPassConfig(orc::MaterializationResponsibility&, llvm::jitlink::LinkGraph&,
                        llvm::jitlink::PassConfiguration& config) override {
    config.PostFixupPasses.emplace_back([this](llvm::jitlink::LinkGraph& graph) {
      functions.clear();
      for (const llvm::jitlink::Symbol* symbol : graph.defined_symbols()) {
        if (!symbol->isCallable() || !symbol->hasName()) continue;
        functions.push_back(
            {std::string(*symbol->getName()), symbol->getAddress().getValue(), symbol->getSize()});
      }
      return llvm::Error::success();
    });
  }
  llvm::Error notifyFailed(orc::MaterializationResponsibility&) override {
    return llvm::Error::success();
  }
  llvm::Error notifyRemovingResources(orc::JITDylib&, orc::ResourceKey) override {
    return llvm::Error::success();
  }
  void notifyTransferringResources(orc::JITDylib&, orc::ResourceKey, orc::ResourceKey) override {}
};

struct Session {
  std::mutex mutex;
  orc::ExecutionSession orc{checked(orc::SelfExecutorProcessControl::Create(
      nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))};
  orc::ObjectLinkingLayer layer{orc};
  std::shared_ptr<FunctionRecorder> recorder = std::make_shared<FunctionRecorder>();
  std::string reported;
  std::error_code refusal;  // by the system, in the last link
  std::uint64_t modules = 0;

  Session() {
    layer.addPlugin(recorder);
    orc.setErrorReporter([this](llvm::Error error) {
      reported = toString(llvm::handleErrors(std::move(error), [&](const llvm::ECError& failed) {
        refusal = failed.convertToErrorCode();
      }));
    });
  }

  static Session& get() {
    static Session session;
    return session;
  }
};

orc::SymbolMap host_symbols(orc::ExecutionSession& session, std::span<const Import> imports) {
  orc::SymbolMap symbols;
  const auto add = [&](const char* name, auto* address) {
    symbols[session.intern(name)] = {orc::ExecutorAddr::fromPtr(address),
                                     llvm::JITSymbolFlags::Callable};
  };
  for (const Import& import : imports) add(import.name, import.address);
  // The code generator calls these on its own.
  add("memcpy", &std::memcpy);
  add("memmove", &std::memmove);
  add("memset", &std::memset);
  return symbols;
}

}  // namespace

struct Code::Module {
  orc::JITDylib* library = nullptr;
  std::unique_ptr<DebugInfo> debug_info;

  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  ~Module() {
    try {
      if (library) unload();
    } catch (...) {
      // ORC allocates even to unload. Without memory the code stays, and so does gdb's entry.
      std::ignore = debug_info.release();
    }
  }

  void unload() {
    const LongWork long_work;
    const MemoryReserve reserve(least_reserve);
    Session& session = Session::get();
    const std::scoped_lock lock(session.mutex);
    debug_info.reset();
    llvm::consumeError(session.orc.removeJITDylib(*library));
  }
};

Code::Code(std::string_view object, std::span<const Import> imports, const std::string& entry,
           const std::string& label)
    : module_(std::make_unique<Module>()) {
  const LongWork long_work;
  const MemoryReserve reserve(least_reserve + reserve_for_each_byte * object.size());
  Session& session = Session::get();
  const std::scoped_lock lock(session.mutex);
  session.refusal.clear();
  orc::JITDylib& library =
      session.orc.createBareJITDylib(fmt::format("kernel{}", session.modules++));
  module_->library = &library;
  check(library.define(orc::absoluteSymbols(host_symbols(session.orc, imports))));
  check(session.layer.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  auto symbol = session.orc.lookup({&library}, entry);
  if (!symbol) {
    const std::string failure = toString(symbol.takeError());
    if (session.refusal) refuse_code(session.refusal);
    throw sf::InternalError(failure + ": " + session.reported);
  }
  entry_ = symbol->getAddress().toPtr<void*>();

  for (Function& function : session.recorder->functions) {
    function.name = function.name == entry ? label : label + "." + function.name;
  }
  module_->debug_info = std::make_unique<DebugInfo>(session.recorder->functions);
}

Code::~Code() = default;

}  // namespace sfjit::jit
