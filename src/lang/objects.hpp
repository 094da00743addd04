// The host's own kinds of object.
#pragma once

#include <map>
#include <string>

#include "lang/value.hpp"
#include "number/rational.hpp"

namespace sfjit::lang {

struct String final : Object {
  explicit String(std::string text) : text(std::move(text)) {}
  std::string type_name() const override { return "str"; }
  std::string repr(Context& context) const override;
  Value item(Context& context, const Value& index) override;
  std::optional<std::int64_t> length() const override;

  const std::string text;
};

/// A Fraction or a Decimal.
struct Exact final : Object {
  Exact(Rational value, bool is_decimal) : value(std::move(value)), is_decimal(is_decimal) {}
  std::string type_name() const override { return is_decimal ? "Decimal" : "Fraction"; }
  std::string repr(Context& context) const override;
  Value attribute(Context& context, const std::string& name) override;
  std::string text() const {
    return is_decimal ? value.to_decimal_text() : value.to_fraction_text();
  }

  const Rational value;
  const bool is_decimal;
};

/// A list or a tuple.
struct Sequence final : Object {
  Sequence(Values items, bool is_list) : items(std::move(items)), is_list(is_list) {}
  std::string type_name() const override { return is_list ? "list" : "tuple"; }
  std::string repr(Context& context) const override;
  Value attribute(Context& context, const std::string& name) override;
  std::vector<std::string> attribute_names() const override;
  Value item(Context& context, const Value& index) override;
  void set_item(Context& context, const Value& index, const Value& value) override;
  std::optional<std::int64_t> length() const override { return std::ssize(items); }
  void clear() override { items.clear(); }
  void append(Context& context, const Value& value);

  Values items;
  const bool is_list;
};

inline Value tuple_of(Values items) { return make<Sequence>(std::move(items), false); }
inline Value list_of(Values items) { return make<Sequence>(std::move(items), true); }
Value tuple_of(const sf::Shape& integers);

class Dict final : public Object {
 public:
  std::string type_name() const override { return "dict"; }
  std::string repr(Context& context) const override;
  Value attribute(Context& context, const std::string& name) override;
  std::vector<std::string> attribute_names() const override;
  Value item(Context& context, const Value& index) override;
  void set_item(Context& context, const Value& index, const Value& value) override;
  std::optional<std::int64_t> length() const override { return std::ssize(entries_); }
  Value at(Context&, std::int64_t position) override { return entries_[position].first; }
  void clear() override;

  const Value* find(Context& context, const Value& key) const;
  void insert(Context& context, const Value& key, const Value& value);
  const std::vector<std::pair<Value, Value>>& entries() const { return entries_; }

 private:
  std::vector<std::pair<Value, Value>> entries_;
  std::map<std::string, std::size_t> positions_;
};

/// `count` integers, `step` apart.
struct Progression {
  std::int64_t start, step, count;
  std::int64_t stop = 0;  // as it was given, for showing

  static Progression between(std::int64_t start, std::int64_t stop, std::int64_t step);
  std::int64_t operator[](std::int64_t position) const;
  /// Whether they are the same integers.
  bool operator==(const Progression& other) const;
};

struct Range final : Object {
  explicit Range(const Progression& numbers) : numbers(numbers) {}
  std::string type_name() const override { return "range"; }
  std::string repr(Context& context) const override;
  Value item(Context& context, const Value& index) override;
  std::optional<std::int64_t> length() const override { return numbers.count; }

  const Progression numbers;
};

struct Slice final : Object {
  Slice(Value start, Value stop, Value step)
      : start(std::move(start)), stop(std::move(stop)), step(std::move(step)) {}
  std::string type_name() const override { return "slice"; }
  bool is_whole() const { return start.is_none() && stop.is_none() && step.is_none(); }
  /// The positions that it picks out of `length`.
  Progression positions(Context& context, std::int64_t length) const;

  const Value start, stop, step;
};

/// An index, perhaps negative, as a position below `length`.
std::int64_t position_of(Context& context, const Value& index, std::int64_t length);

/// A module, or a frame of variables.
struct Scope : Object {
  explicit Scope(std::string name = {}) : name(std::move(name)) {}
  std::string type_name() const override { return name; }
  Value attribute(Context& context, const std::string& name) override;
  std::vector<std::string> attribute_names() const override;
  void clear() override { variables.clear(); }

  const std::string name;
  std::map<std::string, Value, std::less<>> variables;
};

}  // namespace sfjit::lang
