// Functions written in the language, and their frames.
#pragma once

#include <memory>
#include <optional>

#include "lang/ast.hpp"
#include "lang/objects.hpp"
#include "trace/definition.hpp"

namespace sfjit::lang {

struct Frame final : Scope {
  explicit Frame(std::shared_ptr<Frame> parent, std::shared_ptr<const ast::Function> function = {},
                 std::string module = {})
      : Scope(std::move(module)), parent(std::move(parent)), function(std::move(function)) {}

  const std::shared_ptr<Frame> parent;
  const std::shared_ptr<const ast::Function> function;  // null for globals and comprehensions
  /// Those that a trace has looked for here. Assigning to one of them makes the traces stale.
  std::set<std::string> traced_names;
};

enum class Style { helper, block_kernel, thread_kernel };

struct Closure {
  std::shared_ptr<const ast::Function> syntax;
  std::shared_ptr<Frame> frame;
  Values defaults{};  // of the last parameters
  Style style = Style::helper;
  std::optional<trace::Tuning> tuning{};
};

struct Function final : Object {
  explicit Function(Closure closure) : closure(std::move(closure)) {}
  bool is_kernel() const { return closure.style != Style::helper; }
  std::string type_name() const override { return is_kernel() ? "kernel" : "function"; }
  std::string repr(Context&) const override;
  Value call(Context& context, const Arguments& arguments) override;
  /// `kernel[grid]`, which an interactive host turns into a launch.
  Value item(Context& context, const Value& index) override;

  const Closure closure;
};

/// The parameters as a launch sees them.
std::vector<trace::Parameter> kernel_parameters(const Closure& closure);

}  // namespace sfjit::lang
