#include <llvm/Object/Archive.h>
#include <llvm/Object/ArchiveWriter.h>

#include <deque>

#include "jit/checked.hpp"
#include "jit/jit.hpp"
#include "jit/memory_reserve.hpp"

namespace sfjit::jit {

std::string archive(const std::string& name, std::string_view object, std::string_view library,
                    const std::string& prefix) {
  const MemoryReserve reserve(4 * (object.size() + library.size()));
  const auto source = checked(llvm::object::Archive::create({library, "helpers"}));
  std::deque<std::string> names;  // the members only refer to theirs
  std::vector<llvm::NewArchiveMember> members;
  members.emplace_back(llvm::MemoryBufferRef(object, name));
  llvm::Error unreadable = llvm::Error::success();
  for (const llvm::object::Archive::Child& child : source->children(unreadable)) {
    names.push_back(prefix + checked(child.getName()).str());
    members.emplace_back(llvm::MemoryBufferRef(checked(child.getBuffer()), names.back()));
  }
  check(std::move(unreadable));
  return checked(llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NormalSymtab,
                                            llvm::object::Archive::K_GNU, /*Deterministic=*/true,
                                            /*Thin=*/false))
      ->getBuffer()
      .str();
}

}  // namespace sfjit::jit
