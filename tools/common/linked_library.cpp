#include "tools/common/linked_library.hpp"

#include <fmt/core.h>

#include "files/whole_files.hpp"
#include "tools/common/process.hpp"

namespace sfjit::tools {
namespace {

SharedObject link(const sf::Library& library, const std::string& caller) {
  const TemporaryFolder folder;
  library.save(folder.path());
  files::replace_file(folder / "caller.c", caller);
  SharedObject::build(fmt::format("cc -O1 -shared -fPIC {} {}", shell_word(folder / "caller.c"),
                                  shell_word(folder / "libkernel.a")),
                      folder / "caller.so");
  return SharedObject(folder / "caller.so");
}

}  // namespace

LinkedLibrary::LinkedLibrary(const sf::Library& library, const std::string& caller)
    : object_(link(library, caller)),
      state_(library.footprint.state),
      scratch_(1 + library.footprint.scratch, rubbish) {}

LinkedLibrary::LinkedLibrary(const sf::Trace& trace)
    : LinkedLibrary(trace.compile({.name = "kernel"}), caller_of(trace.signature())) {}

LinkedLibrary::LinkedLibrary(const sf::Pipeline& pipeline)
    : LinkedLibrary(pipeline.compile({.name = "kernel"}), caller_of(pipeline)) {}

LinkedLibrary::Result LinkedLibrary::call(const sf::Dim3& grid,
                                          std::span<const CArgument> arguments,
                                          std::string* step) const {
  CallNumbers numbers{};
  std::array<const char*, 2> words{};
  const int status = caller_(&grid, arguments.data(), state_.data(), scratch_.data() + 1,
                             numbers.data(), words.data());
  if (step && words[0]) *step = words[0];
  return result_of(status, numbers, words[0], words[1]);
}

}  // namespace sfjit::tools
