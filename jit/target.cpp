#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <algorithm>
#include <cstdlib>

#include "jit/jit.hpp"
#include "support/place.hpp"

namespace sfjit::jit {
namespace {

constexpr std::array levels{"x86-64-v4", "x86-64-v3", "x86-64-v2", "x86-64"};

/// The first feature of the target that the host lacks, or nothing.
std::string missing_feature(const Target& target) {
  static const llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  for (const std::string& feature : target.features) {
    const auto found = host.find(feature.substr(1));
    if (found != host.end() && !found->second) return feature.substr(1);
  }
  return {};
}

Target describe(const std::string& cpu) {
  llvm::SmallVector<llvm::StringRef> names;
  llvm::X86::getFeaturesForCPU(cpu, names);
  Target target{cpu, {}};
  for (const llvm::StringRef name : names) target.features.push_back("+" + name.str());
  return target;
}

/// The highest level that the host runs. The code uses nothing beyond the levels, and a cache
/// keyed by level serves every machine that shares a home folder.
Target host_target() {
  for (const char* level : levels) {
    if (Target target = describe(level); missing_feature(target).empty()) return target;
  }
  return describe(levels.back());
}

}  // namespace

bool Target::has(std::string_view feature) const {
  return std::ranges::count(features, "+" + std::string(feature)) > 0;
}

Target named_target(const std::string& cpu) {
  if (llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) == llvm::X86::CK_None) {
    refuse("SFJIT_CPU={} names no processor; try x86-64, x86-64-v2, x86-64-v3 or x86-64-v4", cpu);
  }
  Target target = describe(cpu);
  if (const std::string missing = missing_feature(target); !missing.empty()) {
    refuse("SFJIT_CPU={} needs {}, which this host cannot run", cpu, missing);
  }
  return target;
}

const Target& target() {
  static const Target chosen = [] {
    const char* cpu = std::getenv("SFJIT_CPU");
    return cpu && *cpu ? named_target(cpu) : host_target();
  }();
  return chosen;
}

}  // namespace sfjit::jit
