#include <fmt/format.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <algorithm>
#include <cstdlib>

#include "jit/jit.hpp"
#include "jit/memory_reserve.hpp"
#include "support/fork_gate.hpp"
#include "support/place.hpp"

namespace sfjit::jit {
namespace {

constexpr std::array levels{"x86-64-v4", "x86-64-v3", "x86-64-v2", "x86-64"};

/// Every AArch64 has all that the code uses, so it is one level.
constexpr const char* arm = "aarch64";

constexpr const char *dsp_core = "cortex-m4", *helium_core = "cortex-m55";

Target describe(const std::string& cpu) {
  if (cpu == arm) return {cpu, {"+fp-armv8", "+neon"}};
  // Either core may be built without its floating point.
  if (cpu == dsp_core) return {cpu, {"+dsp", "+soft-float", "-fpregs"}};
  if (cpu == helium_core) return {cpu, {"+dsp", "-mve.fp", "-vfp2sp", "-fp64", "+mve"}};
  llvm::SmallVector<llvm::StringRef> names;
  llvm::X86::getFeaturesForCPU(cpu, names);
  Target target{cpu, {}};
  for (const llvm::StringRef name : names) target.features.push_back("+" + name.str());
  return target;
}

/// The first feature of the level that a processor lacks, or nothing.
std::string missing_feature(const Target& level, const Target& processor) {
  // LLVM does not always list what every x86-64 has.
  const Target baseline = describe(levels.back());
  for (const std::string& feature : level.features) {
    const std::string name = feature.substr(1);
    if (!processor.has(name) && !baseline.has(name)) return name;
  }
  return {};
}

Target highest_level(const Target& processor) {
  for (const char* name : levels) {
    if (Target level = describe(name); missing_feature(level, processor).empty()) return level;
  }
  return describe(levels.back());
}

/// VNNI is all that the code uses beyond the levels. Leaving the rest out lets one cache serve the
/// machines that share a home folder.
Target with_extensions(Target level, const Target& processor, const Target& host) {
  const std::string vnni = level.has("avx512bw") ? "avx512vnni" : "avxvnni";
  if (level.has("avx2") && processor.has(vnni) && host.has(vnni))
    level.features.insert(level.features.end(), {"+" + vnni, "+fast-dpwssd"});
  return level;
}

Target host_processor() {
  if (llvm::Triple(llvm::sys::getProcessTriple()).isAArch64()) return describe(arm);
  Target host;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    if (feature.getValue()) host.features.push_back("+" + feature.getKey().str());
  }
  return host;
}

}  // namespace

bool Target::has(std::string_view feature) const {
  return std::ranges::count(features, "+" + std::string(feature)) > 0;
}

Family Target::family() const {
  if (cpu == dsp_core || cpu == helium_core) return Family::cortex_m;
  return cpu == arm ? Family::aarch64 : Family::x86_64;
}

Target named_target(const std::string& cpu, const Target& host) {
  if (host.family() == Family::aarch64) {
    if (cpu == "native" || cpu == arm) return host;
    refuse("SFJIT_CPU={} names no processor, or one that this host cannot run; try native", cpu);
  }
  if (cpu == "native") return with_extensions(highest_level(host), host, host);
  if (Target{cpu, {}}.family() != Family::x86_64)
    refuse("SFJIT_CPU={} is a target that this host cannot run", cpu);
  if (llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) == llvm::X86::CK_None) {
    refuse("SFJIT_CPU={} names no processor; try native, x86-64, x86-64-v2, x86-64-v3 or x86-64-v4",
           cpu);
  }
  Target level = highest_level(describe(cpu));
  if (const std::string missing = missing_feature(level, host); !missing.empty()) {
    refuse("SFJIT_CPU={} needs {}, which this host cannot run", cpu, missing);
  }
  return with_extensions(level, describe(cpu), host);
}

Target cross_target(const std::string& name) {
  if (name.empty() || name == "native") return target();
  if (Target{name, {}}.family() == Family::x86_64 && std::ranges::count(levels, name) == 0) {
    refuse("there is no target '{}'; they are {}, {}, {} (also for the M7 and M33), {} and native",
           name, fmt::join(levels.rbegin(), levels.rend(), ", "), arm, dsp_core, helium_core);
  }
  return describe(name);
}

const Target& target() {
  const LongWork long_work;
  static const Target chosen = [] {
    const MemoryReserve reserve(64 << 10);
    const char* cpu = std::getenv("SFJIT_CPU");
    return named_target(cpu && *cpu ? cpu : "native", host_processor());
  }();
  return chosen;
}

}  // namespace sfjit::jit
