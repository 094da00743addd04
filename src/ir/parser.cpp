#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>

#include "files/text.hpp"
#include "ir/text.hpp"
#include "ir/typing.hpp"
#include "ir/verifier.hpp"
#include "support/suggestion.hpp"

namespace sfjit::ir {
namespace {

/// Reads the words and marks of the text, a line at a time.
class Cursor {
 public:
  explicit Cursor(std::shared_ptr<const Source> source)
      : source_(std::move(source)), rest_(source_->text) {}

  /// Moves to the next line that holds anything, having used up this one.
  bool next_line() {
    if (!at_end()) fail(place(), "unexpected text");
    while (!rest_.empty()) {
      line_ = rest_.substr(0, rest_.find('\n'));
      rest_.remove_prefix(std::min(rest_.size(), line_.size() + 1));
      column_ = 0;
      ++number_;
      if (!at_end()) return true;
    }
    return false;
  }

  Place place() {
    skip_space();
    return {source_, std::max(number_, 1), static_cast<int>(column_) + 1};
  }

  bool accept(std::string_view token) {
    skip_space();
    const std::size_t after = column_ + token.size();
    if (!line_.substr(column_).starts_with(token)) return false;
    if (is_word(token.back()) && after < line_.size() && is_word(line_[after])) return false;
    column_ = after;
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(place(), "expected '{}'", token);
  }

  /// A word, or any text in quotes.
  std::string name() {
    if (accept("\"")) return quoted();
    const std::string_view text = word();
    if (text.empty()) fail(place(), "expected a name");
    return std::string(text);
  }

  std::int64_t integer() {
    const Place start = place();
    const bool negative = accept("-");
    const auto value = parse_integer((negative ? "-" : "") + std::string(word()));
    if (!value) fail(start, "expected a 64-bit integer");
    return *value;
  }

 private:
  static bool is_word(unsigned char c) { return std::isalnum(c) || c == '_'; }

  void skip_space() { column_ = std::min(line_.size(), line_.find_first_not_of(" \t", column_)); }

  bool at_end() {
    skip_space();
    return column_ == line_.size() || line_[column_] == '#';
  }

  std::string_view word() {
    skip_space();
    const std::size_t start = column_;
    while (column_ < line_.size() && is_word(line_[column_])) ++column_;
    return line_.substr(start, column_ - start);
  }

  std::string quoted() {
    std::string text;
    while (column_ < line_.size()) {
      const char c = line_[column_++];
      if (c == '"') return text;
      if (c != '\\') {
        text += c;
        continue;
      }
      const std::string_view digits = line_.substr(column_, 2);
      unsigned char byte = 0;
      if (digits.size() != 2 ||
          std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) {
        fail(place(), "expected two hexadecimal digits");
      }
      text += static_cast<char>(byte);
      column_ += 2;
    }
    fail(place(), "the quotes are never closed");
  }

  std::shared_ptr<const Source> source_;
  std::string_view rest_, line_;
  std::size_t column_ = 0;
  int number_ = 0;
};

class Parser {
 public:
  explicit Parser(std::shared_ptr<const Source> source) : in_(std::move(source)) {}

  Kernel run() {
    header();
    while (in_.next_line()) {
      if (in_.accept("block")) {
        block();
      } else if (in_.accept("shared")) {
        shared();
      } else if (in_.accept("table")) {
        table();
      } else if (in_.accept("file")) {
        file_ = std::make_shared<const Source>(Source{in_.name(), {}});
      } else {
        op();
      }
    }
    // Errors point into this text, so the kernel takes its stated locations only afterwards.
    verify(kernel_);
    for (auto& [id, place] : stated_places_) kernel_.ops[id].place = std::move(place);
    return std::move(kernel_);
  }

 private:
  void header() {
    in_.next_line();
    in_.expect("sfir");
    const Place place = in_.place();
    if (const std::int64_t version = in_.integer(); version < 1 || version > text_version) {
      fail(place, "this is IR version {}, and this sfjit reads versions 1 to {}", version,
           text_version);
    }
    in_.next_line();
    in_.expect("kernel");
    kernel_.name = in_.name();
    in_.expect("(");
    while (!in_.accept(")")) {
      if (!kernel_.parameters.empty()) in_.expect(",");
      parameter();
    }
  }

  void parameter() {
    const Place place = in_.place();
    in_.expect("@");
    const std::string name = in_.name();
    if (!parameters_.emplace(name, kernel_.parameters.size()).second) {
      fail(place, "there are two parameters named '{}'", name);
    }
    in_.expect(":");
    for (const auto kind : {ParameterKind::buffer, ParameterKind::integer, ParameterKind::sf16}) {
      if (!in_.accept(to_string(kind))) continue;
      const ElementType held = kind == ParameterKind::buffer ? element() : ElementType::sf16;
      return kernel_.parameters.push_back({name, kind, held});
    }
    fail(in_.place(), "expected buffer, int or sf16");
  }

  ElementType element() {
    if (!in_.accept("of")) return ElementType::sf16;
    for (const ElementType each : all_element_types) {
      if (in_.accept(to_string(each))) return each;
    }
    fail(in_.place(), "expected sf16, int16, int32 or int64");
  }

  void block() {
    sf::Dim3 size(in_.integer());
    in_.expect(",");
    size.y = in_.integer();
    in_.expect(",");
    size.z = in_.integer();
    kernel_.block = size;
  }

  void shared() {
    const Place place = in_.place();
    in_.expect("$");
    if (in_.integer() != std::ssize(kernel_.shared)) fail(place, "shared tiles count up from $0");
    in_.expect("[");
    const std::int64_t size = in_.integer();
    in_.expect("]");
    kernel_.shared.push_back({size, element()});
    check_shared_memory(kernel_, place);
  }

  void table() {
    const Place place = in_.place();
    in_.expect("&");
    if (in_.integer() != std::ssize(kernel_.tables)) fail(place, "tables count up from &0");
    const bool holds_codes = in_.accept("sf16");
    if (!holds_codes && !in_.accept("int")) fail(in_.place(), "expected sf16 or int");
    in_.expect("[");
    std::vector<std::int64_t> entries;
    while (!in_.accept("]")) {
      if (!entries.empty()) in_.expect(",");
      const Place entry = in_.place();
      entries.push_back(in_.integer());
      if (holds_codes && !value_range(ElementType::sf16).contains(entries.back()))
        fail(entry, "{} is no sf16 code", entries.back());
    }
    check_table_size(std::ssize(entries), place);
    kernel_.tables.push_back(std::make_shared<const Table>(entries, holds_codes));
  }

  std::int64_t parameter_index() {
    const Place place = in_.place();
    const std::string name = in_.name();
    const auto found = parameters_.find(name);
    if (found == parameters_.end()) fail(place, "there is no parameter '{}'", name);
    return found->second;
  }

  ValueId append(Op op) {
    op.type = infer_type(kernel_, op);
    kernel_.ops.push_back(std::move(op));
    return kernel_.size() - 1;
  }

  ValueId operand() {
    const Place place = in_.place();
    const auto source = [&](Opcode opcode, DType dtype, std::int64_t immediate) {
      return append(
          {.opcode = opcode, .type = {dtype, {}}, .immediate = immediate, .place = place});
    };
    if (in_.accept("%")) {
      const std::string name = in_.name();
      const auto found = values_.find(name);
      if (found == values_.end()) fail(place, "%{} is not defined", name);
      return found->second;
    }
    if (in_.accept("@")) {
      const std::int64_t index = parameter_index();
      const bool is_sf16 = kernel_.parameters[index].kind == ParameterKind::sf16;
      return source(Opcode::parameter, is_sf16 ? DType::sf16 : DType::integer, index);
    }
    if (in_.accept("true")) return source(Opcode::constant, DType::boolean, 1);
    if (in_.accept("false")) return source(Opcode::constant, DType::boolean, 0);
    const DType dtype = in_.accept("code:") ? DType::sf16 : DType::integer;
    return source(Opcode::constant, dtype, in_.integer());
  }

  Type type() {
    const Place place = in_.place();
    Type type;
    for (const DType scalar : {DType::sf16, DType::integer, DType::boolean}) {
      if (type.dtype == DType::none && in_.accept(to_string(scalar))) type.dtype = scalar;
    }
    if (type.dtype == DType::none) fail(place, "expected sf16, int or bool");
    if (!in_.accept("[")) return type;
    std::vector<std::int64_t> sizes{in_.integer()};
    while (in_.accept(",")) sizes.push_back(in_.integer());
    in_.expect("]");
    if (sizes.size() > limits::rank) fail(place, "a shape has rank {} at most", limits::rank);
    type.shape = Shape(sizes);
    return type;
  }

  Opcode opcode() {
    const Place place = in_.place();
    const std::string name = in_.name();
    std::vector<std::string> names;
    for (const OpInfo& row : op_table) {
      if (!Op{row.opcode}.is_listed()) continue;
      if (row.name == name) return row.opcode;
      names.emplace_back(row.name);
    }
    fail(place, "there is no op '{}'{}", name, suggestion(name, names));
  }

  void arguments(Op& op) {
    const Immediate immediate = op.info().immediate;
    if (immediate == Immediate::buffer) {
      in_.expect("@");
      op.immediate = parameter_index();
    } else if (immediate != Immediate::none) {
      if (immediate == Immediate::shared) in_.expect("$");
      if (immediate == Immediate::table) in_.expect("&");
      op.immediate = in_.integer();
    }
    for (std::size_t at = 0; at < op.info().arity(); ++at) {
      if (at > 0 || immediate != Immediate::none) in_.expect(",");
      op.inputs[at] = operand();
    }
    if (in_.accept("if")) op.predicate = operand();
  }

  void op() {
    const Place place = in_.place();
    check_op_count(++listed_, place);
    std::optional<std::string> name;
    if (in_.accept("%")) {
      name = in_.name();
      in_.expect("=");
    }
    Op op{.opcode = opcode(), .place = place};
    arguments(op);
    if (name) {
      in_.expect(":");
      op.type = type();
    }
    const ValueId id = append(op);
    const Type& inferred = kernel_[id].type;
    if (name ? inferred != op.type : inferred.dtype != DType::none) {
      fail(place, "{} gives {}, not {}", op.info().name, to_string(inferred), to_string(op.type));
    }
    if (name && !values_.emplace(*name, id).second) fail(place, "%{} is defined twice", *name);
    if (in_.accept("at")) location(id);
  }

  void location(ValueId id) {
    if (!file_) fail(in_.place(), "a location needs a 'file' line before it");
    const auto position = [&] {
      const Place place = in_.place();
      const std::int64_t value = in_.integer();
      if (value < 0 || value > INT32_MAX) fail(place, "{} is no line or column", value);
      return static_cast<int>(value);
    };
    const int line = position();
    in_.expect(":");
    stated_places_.emplace_back(id, Place{file_, line, position()});
  }

  Cursor in_;
  Kernel kernel_;
  std::map<std::string, std::int64_t> parameters_;
  std::map<std::string, ValueId> values_;
  std::shared_ptr<const Source> file_;
  std::vector<std::pair<ValueId, Place>> stated_places_;
  std::size_t listed_ = 0;
};

}  // namespace

bool looks_like_ir(std::string_view text) {
  const std::string plain = plain_text(text);
  std::string_view rest = trim(plain);
  while (rest.starts_with('#')) rest = trim(rest.substr(std::min(rest.size(), rest.find('\n'))));
  return rest.starts_with("sfir ") && rest.size() > 5 &&
         std::isdigit(static_cast<unsigned char>(rest[5]));
}

Kernel parse(std::string_view text, const std::string& file) {
  return Parser(make_source(file, text, limits::ir_bytes)).run();
}

}  // namespace sfjit::ir
