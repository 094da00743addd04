#include "runtime/library/kernel_code.hpp"

#include "emit/constants.hpp"
#include "runtime/builtins/grid.hpp"

namespace sfjit::runtime {

static_assert(loops::target_named("dsp").alignment == builtins::cortex_m_scratch_alignment &&
              loops::target_named("sse2").alignment == builtins::scratch_alignment);

KernelCode::KernelCode(SharedKernel kernel, const jit::Target& target, std::string prefix,
                       const passes::Observer& observer)
    : kernel_(std::move(kernel)), prefix_(std::move(prefix)) {
  const auto write = [&](loops::Version version, const char* name) {
    return emit::vector_c(
        *run_passes({.kernel = kernel_, .version = version, .observer = observer}, target),
        prefix_ + name);
  };
  code_ = write(loops::Version::speculative, "speculative_");
  if (code_.has_guards) {
    const emit::Emitted checked = write(loops::Version::checked, "checked_");
    code_.source += checked.source;
    code_.scratch_bytes = std::max(code_.scratch_bytes, checked.scratch_bytes);
    code_.can_fault |= checked.can_fault;
    code_.buffers.insert(checked.buffers.begin(), checked.buffers.end());
    code_.tables.insert(checked.tables.begin(), checked.tables.end());
  }

  emit::CWriter out;
  emit::write_array(out, fmt::format("static const int32_t {}fault_sites", prefix_),
                    code_.can_fault ? emit::fault_sites(*kernel_) : std::vector<std::int64_t>{-1});
  for (const std::int64_t at : code_.tables) {
    const auto& table = kernel_->tables[at];
    std::vector<std::int64_t> entries = table->entries();
    entries.insert(entries.begin(), (*table)[0]);  // as ir::Table::data has it
    emit::write_array(
        out, fmt::format("static const {} {}table{}", emit::c_type(table->element()), prefix_, at),
        entries);
  }
  code_.source += out.text();
}

void KernelCode::describe(emit::CWriter& out, std::int64_t scratch_bytes,
                          const std::string& rest) const {
  // A constant array of addresses would be data that the loader has to write.
  out.line("const void* tables[{}];", kernel_->tables.size() + 1);
  for (const std::int64_t at : code_.tables)
    out.line("tables[{0}] = {1}table{0} + 1;", at, prefix_);
  out.line("const sf_library_kernel kernel = {{{}, {}, {}, tables, {}fault_sites, {}}};",
           emit::entry_name(prefix_ + "speculative_"),
           code_.has_guards ? emit::entry_name(prefix_ + "checked_") : "0", scratch_bytes, prefix_,
           rest);
}

std::int64_t scratch_with_slack(std::int64_t bytes, const loops::Target& target) {
  return bytes + target.alignment + (target.has(loops::shuffles) ? builtins::scratch_margin : 0);
}

std::string stack_macro(const std::string& name, std::optional<std::int64_t> bytes) {
  if (!bytes) return "";
  return fmt::format(
      "\n/* The most stack that a call takes, without what an interrupt may add. */\n"
      "#define {}_STACK_BYTES {}\n",
      name, *bytes);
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
