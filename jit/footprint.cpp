#include "jit/footprint.hpp"

#include <llvm/Object/Archive.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/LEB128.h>

#include <map>
#include <optional>
#include <set>

#include "jit/checked.hpp"
#include "jit/memory_reserve.hpp"

namespace sfjit::jit {
namespace {

using namespace llvm::object;

/// For what the toolchain supplies: memcpy, memset, and on Cortex-M divisions and shifts of 64
/// bits.
constexpr std::int64_t outside_frame = 128;
/// On a host, a recorded frame may lack the return address, its alignment and the red zone.
constexpr std::int64_t unrecorded = 8 + 64 + 128;

struct Section {
  std::int64_t bytes = 0, frame = 0;
  std::set<Section*> uses{};
  std::set<std::string> names{};  // that it uses, and that any object may define
  std::optional<std::int64_t> depth{};
};

class CallGraph {
 public:
  CallGraph(std::string_view archive, std::span<const std::string> launchers)
      : launchers_(launchers) {
    const auto members = checked(Archive::create({archive, "library"}));
    llvm::Error unreadable = llvm::Error::success();
    for (const Archive::Child& child : members->children(unreadable))
      add(*checked(ObjectFile::createObjectFile(checked(child.getMemoryBufferRef()))));
    check(std::move(unreadable));
  }

  /// Also adds to `flash` what no earlier walk has reached.
  std::int64_t depth_of(const std::string& name) {
    return globals_.contains(name) ? depth_of(*globals_.at(name)) : outside_frame;
  }

  std::int64_t flash = 0;

 private:
  void add(const ObjectFile& object) {
    ++objects_;
    for (const SymbolRef& symbol : object.symbols()) {
      if (is_global(symbol) && (checked(symbol.getFlags()) & SymbolRef::SF_Undefined) == 0)
        globals_[checked(symbol.getName()).str()] = &at(*checked(symbol.getSection()));
    }
    for (const SectionRef& section : object.sections()) {
      if ((ELFSectionRef(section).getFlags() & llvm::ELF::SHF_ALLOC) != 0)
        at(section).bytes = llvm::alignTo(section.getSize(), section.getAlignment());
      const section_iterator user = checked(section.getRelocatedSection());
      if (user == object.section_end()) continue;
      for (const RelocationRef& relocation : section.relocations()) add(object, *user, relocation);
    }
  }

  void add(const ObjectFile& object, const SectionRef& user, const RelocationRef& relocation) {
    const symbol_iterator symbol = relocation.getSymbol();
    if (symbol == object.symbol_end()) return;
    const section_iterator used = checked(symbol->getSection());
    if (checked(user.getName()) == ".stack_sizes") {
      // An entry is a function's address, and then its frame.
      const std::uint8_t* const entry =
          checked(user.getContents()).bytes_begin() + relocation.getOffset();
      at(*used).frame = llvm::decodeULEB128(entry + object.getBytesInAddress()) +
                        (object.is64Bit() ? unrecorded : 0);
    } else if (is_global(*symbol)) {
      at(user).names.insert(checked(symbol->getName()).str());
    } else if (used != object.section_end()) {
      at(user).uses.insert(&at(*used));
    }
  }

  static bool is_global(const SymbolRef& symbol) {
    return (checked(symbol.getFlags()) & SymbolRef::SF_Global) != 0;
  }

  Section& at(const SectionRef& section) { return sections_[{objects_, section.getIndex()}]; }

  std::int64_t depth_of(Section& section) {
    if (section.depth) return *section.depth;
    section.depth = 0;  // nothing is recursive, but a table of jumps names its own function
    flash += section.bytes;
    std::int64_t launcher = 0, deepest = 0;
    for (Section* used : section.uses) deepest = std::max(deepest, depth_of(*used));
    for (const std::string& name : section.names) {
      std::int64_t& most = std::ranges::count(launchers_, name) > 0 ? launcher : deepest;
      most = std::max(most, depth_of(name));
    }
    return *(section.depth = section.frame + launcher + deepest);
  }

  std::span<const std::string> launchers_;
  int objects_ = 0;
  std::map<std::pair<int, std::uint64_t>, Section> sections_;  // by object and index
  std::map<std::string, Section*> globals_;
};

}  // namespace

Footprint footprint(std::string_view archive, std::span<const std::string> entries,
                    std::span<const std::string> launchers) {
  const MemoryReserve reserve(1 << 20);
  CallGraph graph(archive, launchers);
  std::int64_t stack = 0;
  for (const std::string& entry : entries) stack = std::max(stack, graph.depth_of(entry));
  return {graph.flash, stack};
}

}  // namespace sfjit::jit
