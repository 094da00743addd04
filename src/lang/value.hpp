// The values of the kernel language.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "sfjit/number.hpp"

namespace sfjit::lang {

class Context;
class Object;

struct None {};

struct Traced {
  std::uint64_t trace;
  std::int32_t id;

  bool operator==(const Traced&) const = default;
};

/// An sf16 scalar outside a kernel. Only an interactive host makes them.
struct Code {
  std::int16_t code;
};

class Value {
 public:
  Value() = default;
  template <class T>
    requires std::same_as<T, bool> || std::same_as<T, std::int64_t> || std::same_as<T, double> ||
             std::same_as<T, Traced> || std::same_as<T, Code>
  Value(T value) : held_(value) {}
  template <std::derived_from<Object> T>
  Value(std::shared_ptr<T> object) : held_(std::shared_ptr<Object>(std::move(object))) {}

  /// An int like any other, but that as a literal it is what sf::fixed gave.
  static Value fixed(const sf::Literal& number);

  /// The int of a whole literal or of what sf::fixed gave, and otherwise the nearest float.
  static Value of(const sf::Literal& number);

  /// Null unless it holds that plain type.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&held_);
  }
  /// Null unless it holds an object of that class.
  template <class T = Object>
  T* object() const {
    const auto* pointer = as<std::shared_ptr<Object>>();
    return pointer ? dynamic_cast<T*>(pointer->get()) : nullptr;
  }
  bool is_none() const { return as<None>() != nullptr; }
  /// The value of an int or a bool.
  std::optional<std::int64_t> integer() const;
  /// The exact value of any host number.
  std::optional<sf::Literal> literal() const;
  std::string type_name() const;

 private:
  std::variant<None, bool, std::int64_t, double, Traced, Code, std::shared_ptr<Object>> held_;
  double unrounded_ = NAN;  // of an int from sf.fixed
};

using Values = std::vector<Value>;

struct Arguments {
  Values positional;
  std::vector<std::pair<std::string, Value>> keywords{};
};

/// A value on the heap. What a class does not override is an error that names its type.
class Object : public std::enable_shared_from_this<Object> {
 public:
  Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  virtual std::string type_name() const = 0;
  /// What the REPL's `:help` says of it, if anything.
  virtual std::string help() const { return ""; }
  virtual std::string repr(Context& context) const;
  virtual Value attribute(Context& context, const std::string& name);
  virtual std::vector<std::string> attribute_names() const { return {}; }
  virtual Value item(Context& context, const Value& index);
  virtual void set_item(Context& context, const Value& index, const Value& value);
  virtual Value call(Context& context, const Arguments& arguments);

  /// Iteration goes through the positions below the length.
  virtual std::optional<std::int64_t> length() const { return std::nullopt; }
  virtual Value at(Context& context, std::int64_t position) { return item(context, position); }

  /// For `with`: the scope lasts as long as the result.
  virtual std::shared_ptr<void> enter(Context& context);
  /// Drops references, to break cycles.
  virtual void clear() {}

  /// A moment after every object so far was made, and before any that will be.
  static std::uint64_t now();
  bool is_older_than(std::uint64_t moment) const { return birth_ < moment; }

 private:
  friend void dispose(Object* object);
  const std::uint64_t birth_;
  Object* next_to_delete_ = nullptr;
};

/// Deletes without recursion, since a loop can build a chain of any depth, and without
/// allocating, since memory may have run out.
void dispose(Object* object);

template <std::derived_from<Object> T, class... Args>
std::shared_ptr<T> make(Args&&... args) {
  return std::shared_ptr<T>(new T(std::forward<Args>(args)...), dispose);
}

/// As Python's `repr` and `str`.
std::string repr(Context& context, const Value& value);
std::string str(Context& context, const Value& value);

}  // namespace sfjit::lang
