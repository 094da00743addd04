#include "lang/objects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "files/text.hpp"
#include "lang/context.hpp"
#include "lang/native.hpp"
#include "support/suggestion.hpp"
#include "support/wrapping.hpp"

namespace sfjit::lang {
namespace {

/// Text that is the same for two keys exactly when they are equal.
std::string key_text(Context& context, const Value& key) {
  const Context::Descent descent(context);
  if (const auto integer = key.integer()) return std::to_string(*integer);
  if (const auto* real = key.as<double>(); real && std::isfinite(*real)) {
    return Rational::from_double(*real).to_fraction_text();
  }
  if (const auto* exact = key.object<Exact>()) return exact->value.to_fraction_text();
  if (const auto* tuple = key.object<Sequence>(); tuple && !tuple->is_list) {
    std::string text = "(";
    for (const Value& item : tuple->items) text += key_text(context, item) + ",";
    context.charge(std::ssize(text) / 8);
    return text + ")";
  }
  if (key.is_none() || key.as<double>() || key.object<String>()) return repr(context, key);
  if (key.as<Traced>()) context.fail("a traced value cannot be a key. {}", trace::lockstep_rule);
  context.fail("{} cannot be a dict's key", key.type_name());
}

template <class Pick>
Value entry_list(Context& context, const Dict& dict, Pick pick) {
  context.charge(4 * std::ssize(dict.entries()));
  Values items;
  for (const auto& [key, value] : dict.entries()) items.push_back(pick(key, value));
  return list_of(std::move(items));
}

}  // namespace

std::int64_t position_of(Context& context, const Value& index, std::int64_t length) {
  const std::int64_t position = context.integer(index, "an index");
  if (position < -length || position >= length) {
    context.fail("the index {} is outside the length {}", position, length);
  }
  return position < 0 ? position + length : position;
}

std::string String::repr(Context&) const {
  const char quote =
      text.find('\'') != std::string::npos && text.find('"') == std::string::npos ? '"' : '\'';
  constexpr std::string_view escaped = "\n\t\r\\", letters = "ntr\\";
  std::string quoted(1, quote);
  for (const char c : text) {
    if (const std::size_t at = escaped.find(c); at != std::string_view::npos || c == quote) {
      quoted += {'\\', c == quote ? c : letters[at]};
    } else if ((c >= 0 && c < ' ') || c == '\x7F') {
      quoted += fmt::format("\\x{:02x}", int{c});
    } else {
      quoted += c;
    }
  }
  return quoted + quote;
}

std::optional<std::int64_t> String::length() const {
  return std::ranges::count_if(text, starts_character);
}

Value String::item(Context& context, const Value& index) {
  context.charge(std::ssize(text) / 8);
  std::vector<std::size_t> starts;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (starts_character(text[at])) starts.push_back(at);
  }
  const auto* slice = index.object<Slice>();
  const Progression picked =
      slice ? slice->positions(context, std::ssize(starts))
            : Progression{position_of(context, index, std::ssize(starts)), 1, 1};
  starts.push_back(text.size());
  std::string part;
  for (std::int64_t k = 0; k < picked.count; ++k) {
    part.append(text, starts[picked[k]], starts[picked[k] + 1] - starts[picked[k]]);
  }
  return make<String>(std::move(part));
}

std::string Exact::repr(Context&) const {
  if (is_decimal) return fmt::format("Decimal('{}')", text());
  return fmt::format("Fraction({}, {})", value.numerator().to_fraction_text(),
                     value.denominator().to_fraction_text());
}

Value Exact::attribute(Context& context, const std::string& name) {
  if (is_decimal || (name != "numerator" && name != "denominator"))
    return Object::attribute(context, name);
  return context.fit((name == "numerator" ? value.numerator() : value.denominator()).to_integer());
}

Value tuple_of(const sf::Shape& integers) {
  return tuple_of(Values(integers.begin(), integers.end()));
}

std::string Sequence::repr(Context& context) const {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const Value& item : items) parts.push_back(lang::repr(context, item));
  if (is_list) return fmt::format("[{}]", fmt::join(parts, ", "));
  return fmt::format("({}{})", fmt::join(parts, ", "), items.size() == 1 ? "," : "");
}

std::vector<std::string> Sequence::attribute_names() const {
  return is_list ? std::vector<std::string>{"append"} : std::vector<std::string>{};
}

Value Sequence::attribute(Context& context, const std::string& name) {
  if (!is_list || name != "append") return Object::attribute(context, name);
  return make<Native>("append(item)", "", [self = shared_from_this(), this](Call& call) {
    append(call.context, call[0]);
    return Value();
  });
}

void Sequence::append(Context& context, const Value& value) {
  context.check_size(std::ssize(items) + 1);
  context.note_change(*this, value);
  items.push_back(value);
}

Value Sequence::item(Context& context, const Value& index) {
  const auto* slice = index.object<Slice>();
  if (!slice) return items[position_of(context, index, std::ssize(items))];
  const Progression picked = slice->positions(context, std::ssize(items));
  context.charge(picked.count);
  Values part;
  for (std::int64_t k = 0; k < picked.count; ++k) part.push_back(items[picked[k]]);
  return make<Sequence>(std::move(part), is_list);
}

void Sequence::set_item(Context& context, const Value& index, const Value& value) {
  if (!is_list) return Object::set_item(context, index, value);
  context.note_change(*this, value);
  items[position_of(context, index, std::ssize(items))] = value;
}

std::string Dict::repr(Context& context) const {
  std::vector<std::string> parts;
  parts.reserve(entries_.size());
  for (const auto& [key, value] : entries_) {
    parts.push_back(lang::repr(context, key) + ": " + lang::repr(context, value));
  }
  return fmt::format("{{{}}}", fmt::join(parts, ", "));
}

std::vector<std::string> Dict::attribute_names() const {
  return {"get", "items", "keys", "values"};
}

Value Dict::attribute(Context& context, const std::string& name) {
  const auto listing = [&](auto pick) {
    return make<Native>(name + "()", "", [self = shared_from_this(), this, pick](Call& call) {
      return entry_list(call.context, *this, pick);
    });
  };
  if (name == "keys") return listing([](const Value& key, const Value&) { return key; });
  if (name == "values") return listing([](const Value&, const Value& value) { return value; });
  if (name == "items") {
    return listing(
        [](const Value& key, const Value& value) { return tuple_of(Values{key, value}); });
  }
  if (name != "get") return Object::attribute(context, name);
  return make<Native>("get(key, default=None)", "", [self = shared_from_this(), this](Call& call) {
    const Value* found = find(call.context, call[0]);
    return found ? *found : call[1];
  });
}

const Value* Dict::find(Context& context, const Value& key) const {
  const auto found = positions_.find(key_text(context, key));
  return found == positions_.end() ? nullptr : &entries_[found->second].second;
}

Value Dict::item(Context& context, const Value& index) {
  if (const Value* found = find(context, index)) return *found;
  std::vector<std::string> keys;
  for (const auto& [key, value] : entries_) {
    if (const auto* string = key.object<String>()) keys.push_back(string->text);
  }
  context.fail("the dict has no key {}{}", lang::repr(context, index),
               suggestion(str(context, index), keys));
}

void Dict::insert(Context& context, const Value& key, const Value& value) {
  context.check_size(std::ssize(entries_) + 1);
  const auto [found, is_new] = positions_.emplace(key_text(context, key), entries_.size());
  if (is_new) entries_.emplace_back(key, Value());
  entries_[found->second].second = value;
}

void Dict::set_item(Context& context, const Value& index, const Value& value) {
  context.note_change(*this, value);
  insert(context, index, value);
}

void Dict::clear() {
  entries_.clear();
  positions_.clear();
}

Progression Progression::between(std::int64_t start, std::int64_t stop, std::int64_t step) {
  const __int128_t count = (__int128_t{stop} - start + step - (step > 0 ? 1 : -1)) / step;
  return {start, step, static_cast<std::int64_t>(std::clamp<__int128_t>(count, 0, INT64_MAX)),
          stop};
}

std::int64_t Progression::operator[](std::int64_t position) const {
  return wrapping_add(start, wrapping_mul(position, step));
}

bool Progression::operator==(const Progression& other) const {
  return count == other.count && (count == 0 || start == other.start) &&
         (count < 2 || step == other.step);
}

std::string Range::repr(Context&) const {
  return fmt::format("range({}, {}{})", numbers.start, numbers.stop,
                     numbers.step == 1 ? "" : fmt::format(", {}", numbers.step));
}

Value Range::item(Context& context, const Value& index) {
  const auto* slice = index.object<Slice>();
  if (!slice) return numbers[position_of(context, index, numbers.count)];
  const Progression picked = slice->positions(context, numbers.count);
  return make<Range>(Progression{numbers[picked.start], wrapping_mul(numbers.step, picked.step),
                                 picked.count, numbers[picked.stop]});
}

Progression Slice::positions(Context& context, std::int64_t length) const {
  const std::int64_t stride = step.is_none() ? 1 : context.integer(step, "a slice's step");
  if (stride == 0) context.fail("a slice's step cannot be 0");
  const std::int64_t lowest = stride > 0 ? 0 : -1, highest = length + lowest;
  const auto bound = [&](const Value& given, std::int64_t fallback) {
    if (given.is_none()) return fallback;
    const std::int64_t index = context.integer(given, "a slice's bound");
    return std::clamp(index < 0 ? index + length : index, lowest, highest);
  };
  return Progression::between(bound(start, stride > 0 ? lowest : highest),
                              bound(stop, stride > 0 ? highest : lowest), stride);
}

Value Scope::attribute(Context& context, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? Object::attribute(context, name) : found->second;
}

std::vector<std::string> Scope::attribute_names() const {
  std::vector<std::string> names;
  names.reserve(variables.size());
  for (const auto& [name, value] : variables) names.push_back(name);
  return names;
}

}  // namespace sfjit::lang
