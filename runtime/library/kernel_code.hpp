// One kernel's part of a library's C.
#pragma once

#include "emit/c_writer.hpp"
#include "runtime/launch/compilation.hpp"

namespace sfjit::runtime {

/// Its two versions, with their tables and their sites of faults.
class KernelCode {
 public:
  /// The names in its C start with the prefix.
  KernelCode(SharedKernel kernel, const jit::Target& target, std::string prefix,
             const passes::Observer& observer = {});

  const emit::Emitted& emitted() const { return code_; }

  /// The statements that define `kernel`, an sf_library_kernel. `rest` is its last three members.
  void describe(emit::CWriter& out, std::int64_t scratch_bytes, const std::string& rest) const;

 private:
  SharedKernel kernel_;
  std::string prefix_;
  emit::Emitted code_;
};

/// What a caller must give, at any alignment, for code that uses so many bytes.
std::int64_t scratch_with_slack(std::int64_t bytes, const loops::Target& target);

/// A paragraph of a header, or nothing.
std::string stack_macro(const std::string& name, std::optional<std::int64_t> bytes);

/// What stands in every header, and what the C of a library needs besides.
std::string_view shared_types();
std::string launch_declarations();

/// Declares `sf_types` and `sf_names`, for the checks of some parameters.
void write_parameters(emit::CWriter& out, std::vector<std::int64_t> types,
                      std::span<const std::string> names);

}  // namespace sfjit::runtime
