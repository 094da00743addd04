// C that another compiler has built, loaded into this process, and the plain data that pass to and
// from it.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "sfjit/result.hpp"

namespace sfjit::tools {

class SharedObject {
 public:
  /// Runs `command -o path`. A failure is an sf::DeviceError with the compiler's output.
  static void build(const std::string& command, const std::string& path);
  explicit SharedObject(const std::string& path);

  template <class T>
  T* symbol(const char* name) const {
    return reinterpret_cast<T*>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;

  std::shared_ptr<void> handle_;
};

/// As sf_argument: a buffer and its size, or in `value` alone an int or a code.
struct CArgument {
  void* data;
  std::int64_t value;
};

/// From numbers in the order of sf::counter_fields.
sf::Counters counters_from(std::span<const std::int64_t> numbers);
/// C gives an offset for a division too, which is dropped.
sf::Fault fault_from(std::int64_t kind, const sf::Dim3& program, std::int64_t line,
                     std::int64_t offset);

}  // namespace sfjit::tools
