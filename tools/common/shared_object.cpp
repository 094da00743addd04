#include "tools/common/shared_object.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "sfjit/errors.hpp"
#include "tools/common/process.hpp"

namespace sfjit::tools {

void SharedObject::build(const std::string& command, const std::string& path) {
  const Finished compiler = shell(fmt::format("exec {} -o {} 2>&1", command, shell_word(path)));
  if (compiler.status != 0)
    throw sf::DeviceError(fmt::format("'{}' failed: {}", command, compiler.output));
}

SharedObject::SharedObject(const std::string& path) {
  void* const handle = dlopen(path.c_str(), RTLD_NOW);
  if (!handle) throw sf::DeviceError(dlerror());
  handle_ = {handle, dlclose};
}

void* SharedObject::address_of(const char* name) const {
  void* const address = dlsym(handle_.get(), name);
  if (!address) throw sf::DeviceError(dlerror());
  return address;
}

sf::Counters counters_from(std::span<const std::int64_t> numbers) {
  sf::Counters counters;
  for (std::size_t at = 0; at < sf::counter_fields.size(); ++at)
    counters.*sf::counter_fields[at].member = numbers[at];
  return counters;
}

sf::Fault fault_from(std::int64_t kind, const sf::Dim3& program, std::int64_t line,
                     std::int64_t offset) {
  sf::Fault fault{static_cast<sf::FaultKind>(kind), program, static_cast<int>(line), offset};
  if (fault.kind == sf::FaultKind::integer_division_by_zero) fault.offset.reset();
  return fault;
}

}  // namespace sfjit::tools
