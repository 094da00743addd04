#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "files/text.hpp"
#include "ir/text.hpp"
#include "lang/environment.hpp"
#include "lang/ready_made.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "support/float_mode.hpp"
#include "support/internals.hpp"
#include "support/suggestion.hpp"

namespace sf {

using namespace sfjit;

Module Module::from_source(std::string_view text, const std::string& file) {
  const DefaultFloatMode float_mode;
  Module module;
  module.file_ = file;
  if (ir::looks_like_ir(text)) {
    const Kernel kernel = Kernel::from_ir(text, file);
    module.kernels_.emplace_back(kernel.name(), kernel);
    return module;
  }
  const auto environment = std::make_shared<lang::Environment>();
  environment->run(file, text);
  module.state_ = environment;
  std::vector<std::string> own_names;
  for (const auto& [name, value] : environment->globals()->variables) {
    if (value.object<lang::Function>()) module.helpers_.push_back(name);
    if (const auto* function = value.object<lang::Function>(); function && function->is_kernel()) {
      module.kernels_.emplace_back(name,
                                   runtime::KernelState::wrap(environment->define(*function)));
      if (function->closure.syntax->place.source->name == file) own_names.push_back(name);
    }
  }
  if (own_names.size() == 1) module.default_name_ = own_names[0];
  return module;
}

Module Module::from_file(const std::filesystem::path& path) {
  try {
    return from_source(read_file(path, limits::ir_bytes), path.string());
  } catch (const std::system_error& error) {
    throw CompileError(error.what(), {path.string()});
  }
}

std::vector<std::string> Module::kernel_names() const {
  std::vector<std::string> names;
  names.reserve(kernels_.size());
  for (const auto& [name, kernel] : kernels_) names.push_back(name);
  return names;
}

Kernel Module::kernel(std::string_view name) const {
  if (kernels_.empty()) fail({}, "{} has no kernel; put @sf.jit or @sf.kernel above a def", file_);
  if (name.empty() && kernels_.size() == 1) return kernels_[0].second;
  if (name.empty()) name = default_name_;
  for (const auto& [known, kernel] : kernels_) {
    if (known == name) return kernel;
  }
  const std::vector<std::string> names = kernel_names();
  if (name.empty())
    refuse("{} has several kernels; choose one of {}", file_, fmt::join(names, ", "));
  refuse("{} has no kernel '{}', only {}{}", file_, name, fmt::join(names, ", "),
         suggestion(name, names));
}

std::vector<std::string> Module::helper_names() const { return helpers_; }

Helper Module::helper(std::string_view name) const {
  if (std::ranges::count(helpers_, name) == 0)
    refuse("{} has no function '{}'{}", file_, name, suggestion(name, helpers_));
  auto helper = Internals::make<Helper>();
  Internals::state(helper) = state_;
  Internals::name(helper) = name;
  return helper;
}

Module kernels() {
  const std::string index(lang::ready_made_index);
  Module module = Module::from_source(lang::ready_made_text(index), index);
  Internals::file(module) = "sf.kernels";
  return module;
}

}  // namespace sf
