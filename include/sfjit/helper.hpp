// Functions of the kernel language, for a kernel that is written in C++ or in Python to call.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "sfjit/trace.hpp"

namespace sf {

/// A function of a Module. Inside a kernel it adds its ops to that kernel. Outside one it can only
/// compute on host values.
class Helper {
 public:
  /// What it takes and gives. The default is the language's None, and a list is its tuple.
  struct Object {
    using List = std::vector<Object>;

    Object() = default;
    template <std::integral T>
    Object(T number)
        : held(std::conditional_t<std::same_as<T, bool>, bool, std::int64_t>(number)) {}
    Object(double number) : held(number) {}
    Object(const Literal& number) : held(number) {}
    Object(std::string text) : held(std::move(text)) {}
    Object(const char* text) : held(std::string(text)) {}
    Object(const Value& value) : held(value) {}
    Object(const Pointer& pointer) : held(pointer) {}
    Object(const Shared& shared) : held(shared) {}
    Object(const Table& table) : held(table) {}
    Object(List items) : held(std::move(items)) {}

    /// Each is a CompileError if it holds something else.
    const Value& value() const;
    const Object& operator[](std::size_t index) const;

    std::variant<std::monostate, bool, std::int64_t, double, Literal, std::string, Value, Pointer,
                 Shared, Table, List>
        held;
  };
  using Named = std::vector<std::pair<std::string, Object>>;

  /// As in `log2_of({i}, {{"bits", 12}})`. Reports show its ops under the place of the call.
  Object operator()(std::initializer_list<Object> arguments, const Named& named = {},
                    Here here = Here::current()) const;

 private:
  friend struct Internals;
  Helper() = default;

  std::shared_ptr<void> state_;  // its module's
  std::string name_;
};

}  // namespace sf
