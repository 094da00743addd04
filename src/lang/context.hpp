// One run of the evaluator: where it is, what it may still spend, and the trace that it feeds.
#pragma once

#include <span>
#include <string_view>

#include "lang/value.hpp"
#include "sfjit/cancellation.hpp"
#include "support/place.hpp"
#include "trace/builder.hpp"

namespace sfjit::lang {

class Environment;
class OuterState;

/// Records some ops on its operands, and gives their result.
using trace::Formula;

class Context {
 public:
  Context(Environment& environment, const sf::Cancellation* cancellation,
          trace::Recording* recording = nullptr)
      : environment(environment),
        cancellation(cancellation),
        recording_(recording),
        trace_start_(recording ? Object::now() : 0) {}

  Environment& environment;
  const sf::Cancellation* const cancellation;
  /// The start of the expression or statement being carried out.
  Place place;
  int call_depth = 0;
  /// The innermost call of a helper that is under way in a kernel. A loop's body is none.
  std::shared_ptr<const Place> call_site;
  /// Of each sf.fori_loop whose body is being traced.
  std::vector<OuterState*> loops;
  /// Whether a body is being traced a second time, which must leave no mark.
  bool is_rehearsing = false;
  /// Whether this trace has changed an object that other kernels may have read.
  bool has_changed_environment = false;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    sfjit::fail(place, format, std::forward<Args>(args)...);
  }

  /// Spends evaluation steps. Bulk work costs by its size, so the limit bounds memory as well.
  void charge(std::int64_t steps = 1);
  /// Refuses a list, a dict or a string of this many items if it is too long.
  void check_size(std::int64_t items) const;
  /// Call before `owner` comes to hold `value`.
  void note_change(Object& owner, const Value& value);

  /// Guards one level of recursion over nested data.
  class Descent {
   public:
    explicit Descent(Context& context);
    ~Descent() { --context_.data_depth_; }
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;

   private:
    Context& context_;
  };

  bool is_tracing() const { return recording_ != nullptr; }
  /// Whether it is tracing, and the object is from before that.
  bool outlives_trace(const Object& object) const { return object.is_older_than(trace_start_); }
  trace::Recording& recording() const;
  /// For the current place.
  trace::Builder builder() const { return {recording(), here()}; }
  /// A traced value, a host number, a pointer, a shared tile or a table.
  trace::Item item(const Value& value) const;
  /// A traced value or a host number.
  trace::Term term(const Value& value) const { return trace::value_of(place, item(value)); }
  /// Traced in a kernel, and left to the host outside one.
  Value compute(std::span<const Value> operands, const Formula& formula);
  /// Likewise one elementwise op.
  Value apply(ir::Opcode opcode, std::span<const Value> operands);

  bool truth(const Value& value) const;
  /// `role` names the value in the error.
  std::int64_t integer(const Value& value, std::string_view role) const;
  /// The result of integer arithmetic, which is absent if it overflowed.
  std::int64_t fit(std::optional<std::int64_t> result) const;
  const std::string& string(const Value& value, std::string_view role) const;
  /// An integer, or a tuple or list of them.
  sf::Shape shape(const Value& value, std::string_view role = "a shape");
  /// The object, if it can be iterated over.
  Object& iterable(const Value& value) const;
  Values items(const Value& value);
  Value call(const Value& callee, const Arguments& arguments);
  /// The same for a call that the user wrote at the current place.
  Value call_helper(const Value& callee, const Arguments& arguments);

 private:
  Place here() const { return {place.source, place.line, place.column, call_site}; }

  trace::Recording* recording_;
  const std::uint64_t trace_start_;
  std::int64_t steps_ = 0;
  int data_depth_ = 0;
};

Value to_value(const trace::Term& term);
Value to_value(const trace::Item& item);

}  // namespace sfjit::lang
