#include "runtime/library/kernel_code.hpp"

#include "emit/constants.hpp"

namespace sfjit::runtime {

KernelCode::KernelCode(SharedKernel kernel, const jit::Target& target, std::string prefix)
    : kernel_(std::move(kernel)), prefix_(std::move(prefix)) {
  const auto write = [&](loops::Version version, const char* name) {
    return emit::vector_c(*run_passes({.kernel = kernel_, .version = version}, target),
                          prefix_ + name);
  };
  code_ = write(loops::Version::speculative, "speculative_");
  if (code_.has_guards) {
    const emit::Emitted checked = write(loops::Version::checked, "checked_");
    code_.source += checked.source;
    code_.scratch_bytes = std::max(code_.scratch_bytes, checked.scratch_bytes);
  }

  emit::CWriter out;
  emit::write_array(out, fmt::format("static const int32_t {}fault_sites", prefix_),
                    emit::fault_sites(*kernel_));
  for (std::size_t at = 0; const auto& table : kernel_->tables) {
    std::vector<std::int64_t> entries = table->entries();
    entries.insert(entries.begin(), (*table)[0]);  // as ir::Table::data has it
    emit::write_array(
        out,
        fmt::format("static const {} {}table{}", emit::c_type(table->element()), prefix_, at++),
        entries);
  }
  code_.source += out.text();
}

void KernelCode::describe(emit::CWriter& out, std::int64_t scratch_bytes,
                          const std::string& rest) const {
  // A constant array of addresses would be data that the loader has to write.
  out.line("const void* tables[{}];", kernel_->tables.size() + 1);
  for (std::size_t at = 0; at < kernel_->tables.size(); ++at)
    out.line("tables[{0}] = {1}table{0} + 1;", at, prefix_);
  out.line("const sf_library_kernel kernel = {{{}, {}, {}, tables, {}fault_sites, {}}};",
           emit::entry_name(prefix_ + "speculative_"),
           code_.has_guards ? emit::entry_name(prefix_ + "checked_") : "0", scratch_bytes, prefix_,
           rest);
}

std::string_view shared_types() {
  return
#include "library_types.inc"
      ;
}

std::string launch_declarations() {
  constexpr std::string_view declarations =
#include "library_launch.inc"
      ;
  return fmt::format("#include \"sf16_builtins.h\"\ntypedef __SIZE_TYPE__ size_t;\n{}\n{}",
                     shared_types(), declarations);
}

void write_parameters(emit::CWriter& out, std::vector<std::int64_t> types,
                      std::span<const std::string> names) {
  std::vector<std::int64_t> letters;
  for (const std::string& name : names) {
    letters.insert(letters.end(), name.begin(), name.end());
    letters.push_back(0);
  }
  // No array of C may be empty, so each has one entry more.
  types.push_back(0);
  letters.push_back(0);
  emit::write_array(out, "static const uint8_t sf_types", types);
  emit::write_array(out, "static const char sf_names", letters);
}

}  // namespace sfjit::runtime
