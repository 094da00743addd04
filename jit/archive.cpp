#include <llvm/ObjCopy/ConfigManager.h>
#include <llvm/ObjCopy/ObjCopy.h>
#include <llvm/Object/Archive.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Object/ObjectFile.h>

#include <deque>

#include "jit/checked.hpp"
#include "jit/jit.hpp"
#include "jit/memory_reserve.hpp"

namespace sfjit::jit {
namespace {

/// A bare-metal C library has no note on its stack, and GNU ld warns if only some objects do.
std::string for_its_linker(llvm::StringRef bytes) {
  using namespace llvm::objcopy;
  const auto object = checked(llvm::object::ObjectFile::createObjectFile({bytes, "member"}));
  if (object->getBytesInAddress() == 8) return bytes.str();
  ConfigManager config;
  check(config.Common.ToRemove.addMatcher(
      NameOrPattern::create(".note.GNU-stack", MatchStyle::Literal, nullptr)));
  std::string edited;
  llvm::raw_string_ostream out(edited);
  check(executeObjcopyOnBinary(config, *object, out));
  return edited;
}

}  // namespace

std::string archive(const std::string& name, std::string_view object, std::string_view library,
                    const std::string& prefix) {
  const MemoryReserve reserve(4 * (object.size() + library.size()));
  const auto source = checked(llvm::object::Archive::create({library, "helpers"}));
  std::deque<std::pair<std::string, std::string>> files;  // the members only refer to these
  std::vector<llvm::NewArchiveMember> members;
  const auto add = [&](std::string own_name, llvm::StringRef bytes) {
    const auto& file = files.emplace_back(for_its_linker(bytes), std::move(own_name));
    members.emplace_back(llvm::MemoryBufferRef(file.first, file.second));
  };
  add(name, object);
  llvm::Error unreadable = llvm::Error::success();
  for (const llvm::object::Archive::Child& child : source->children(unreadable))
    add(prefix + checked(child.getName()).str(), checked(child.getBuffer()));
  check(std::move(unreadable));
  return checked(llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NormalSymtab,
                                            llvm::object::Archive::K_GNU, /*Deterministic=*/true,
                                            /*Thin=*/false))
      ->getBuffer()
      .str();
}

}  // namespace sfjit::jit
