// For a front end in a language that is typed at run time, as the Python package is. It has the ops
// of trace.hpp, with places that are data, and it checks what there the C++ compiler would.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sfjit/kernel.hpp"

namespace sf {

/// A file of the user's. Messages and reports quote its text, if that is given.
class SourceFile {
 public:
  explicit SourceFile(std::string name, std::string_view text = {});

 private:
  friend struct Internals;
  std::shared_ptr<const void> source_;
};

/// Adds the ops of one place in the source to the kernel that the calling thread is tracing.
class Builder {
 public:
  /// Whatever a kernel can compute with.
  using Item = std::variant<bool, std::int64_t, Literal, Scalar, Value, Pointer, Shared, Table>;
  /// A part of a traced value's subscript: `:`, `None`, or anything else, which is refused.
  enum class Subscript { whole_axis, new_axis, other };
  using LoopBody =
      std::function<std::vector<Item>(const Value& index, const std::vector<Item>& carry)>;

  struct Parameter {
    std::string name;
    bool is_constexpr = false;
    std::optional<Argument> fallback{};  ///< A number, or a string, which is copied.
  };
  /// What a kernel's body receives for one parameter.
  using Symbol = std::variant<Value, Pointer, std::int64_t, double, std::string, bool>;

  /// The reason to give where host control flow meets a traced value.
  static constexpr std::string_view lockstep_rule =
      "By the lockstep rule all lanes run the same ops, so host control flow cannot depend on a "
      "traced value. Choose with sf.where, mask with sf.predicate, or loop with sf.fori_loop";

  /// A kernel whose arguments decide which parameters are buffers, ints and sf16 scalars.
  static Kernel define(std::string name, const std::vector<Parameter>& parameters, bool takes_block,
                       std::function<void(std::span<const Symbol>)> body);
  /// Whether the calling thread is inside a kernel's body.
  static bool is_tracing();
  /// What to write for a function, or a tensor's method, that Triton has and sfjit has not.
  static std::optional<std::string> instead_of_function(std::string_view name);
  static std::optional<std::string> instead_of_method(std::string_view name);

  /// The column counts characters from 1.
  Builder(SourceFile file, int line, int column);
  /// This place, in a helper function that was called there. Reports keep calls apart.
  Builder called_at(const Builder& call) const;

  /// Throws a CompileError that points here.
  [[noreturn]] void fail(std::string_view cause) const;
  /// The one for a "return", "return VALUE", "break" or "continue" that leaves a predicate and
  /// skips code.
  [[noreturn]] void refuse_jump(std::string_view jump) const;
  /// The one for a loop's body that reads and replaces `state`, which is from outside it.
  [[noreturn]] void refuse_outer_state(std::string_view state) const;

  /// An elementwise op or a dot, by its name in IR text, or "cdiv", "clamp", "scale" or "sf16".
  /// "add" and "sub" also move a pointer. Outside a kernel, this and `look_up` compute a host
  /// number on the spot, as does `element` on a table.
  Item apply(std::string_view op, const std::vector<Item>& operands) const;
  /// A reduction, by its name in IR text.
  Value reduce(std::string_view op, const Item& value, std::optional<std::int64_t> axis,
               bool keepdims) const;

  Value program_id(std::int64_t axis) const;
  Value num_programs(std::int64_t axis) const;
  Value thread_idx(std::int64_t axis) const;
  std::int64_t block_dim(std::int64_t axis) const;
  Value arange(std::int64_t start, std::int64_t end) const;
  Value full(const Shape& shape, const Item& value, ElementType type) const;

  Shape shape(const Value& value) const;
  /// As in IR text, such as "sf16[4, 8]".
  std::string type(const Value& value) const;
  Value reshape(const Value& value, const Shape& shape) const;
  Value transpose(const Value& value) const;
  Value subscript(const Value& value, const std::vector<Subscript>& parts) const;

  Shared shared(const Shape& shape, ElementType type) const;
  Table table(const std::vector<Literal>& values) const;
  Tabulated tabulate(const std::function<Literal(double)>& function) const;
  Item look_up(const Tabulated& function, const Item& value) const;

  Value load(const Item& pointer, const Item& mask, const Item& other) const;
  void store(const Item& pointer, const Item& value, const Item& mask) const;
  /// `memory[indices]`, and `memory[indices] = value`.
  Item element(const Item& memory, const std::vector<Item>& indices) const;
  void set_element(const Item& memory, const std::vector<Item>& indices, const Item& value) const;
  /// `memory.dtype`. A table of ints has int64.
  ElementType element_type(const Item& memory) const;
  void barrier() const;

  Helper::Object call(const Helper& helper, const Helper::Object::List& arguments,
                      const Helper::Named& named) const;

  /// Returns whether every lane is known to pass the mask.
  bool enter_predicate(const Item& mask) const;
  void leave_predicate() const;
  std::vector<Item> loop(const Item& lower, const Item& upper, const LoopBody& body,
                         const std::vector<Item>& initial) const;
  /// Rehearses the next trip of the loop that has just ended, for a body that changed the host's
  /// state: traces it again, and returns whether that gave the same ops. None of them are kept.
  bool retraces_alike(const Item& lower, const Item& upper, const LoopBody& body,
                      const std::vector<Item>& initial) const;

 private:
  friend struct Internals;
  SourceFile file_;
  int line_, column_;
  std::shared_ptr<const void> caller_;
};

}  // namespace sf
