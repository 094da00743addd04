// The C function of a library: its header, and the C that defines it.
#pragma once

#include "runtime/library/kernel_code.hpp"

namespace sfjit::runtime {

class Interface {
 public:
  /// What the C calls the function.
  static constexpr const char* entry = "sf_entry";

  Interface(const ir::Kernel& kernel, std::string name, std::int64_t scratch_bytes,
            const jit::Target& target);

  std::int64_t scratch_bytes() const { return scratch_bytes_; }
  std::string header(const std::string& target, std::optional<std::int64_t> stack_bytes) const;
  /// It follows the kernel's own C.
  std::string definition(const KernelCode& code) const;

 private:
  struct Parameter {
    const ir::Parameter& traced;
    std::string type, name;
    std::string size{};  // the name of a buffer's
  };

  std::vector<std::string> declarations(bool by_position) const;

  const ir::Kernel& kernel_;
  std::string name_;
  std::int64_t scratch_bytes_;
  std::vector<std::pair<std::string, std::int64_t>> macros_;
  std::vector<Parameter> parameters_;
};

}  // namespace sfjit::runtime
