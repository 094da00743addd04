#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "ir/text.hpp"

namespace sfjit::ir {
namespace {

std::string string_literal(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    const bool escaped = c < ' ' || c == '"' || c == '\\';
    result += escaped ? fmt::format("\\{:02x}", c) : std::string(1, static_cast<char>(c));
  }
  return result + '"';
}

std::string name_text(std::string_view name) {
  const bool plain = !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) || c == '_';
  });
  return plain ? std::string(name) : string_literal(name);
}

/// " of int32", or nothing for sf16.
std::string element_text(ElementType element) {
  return element == ElementType::sf16 ? "" : fmt::format(" of {}", to_string(element));
}

class Printer {
 public:
  Printer(const Kernel& kernel, Locations locations)
      : kernel_(kernel), locations_(locations), numbers_(kernel.ops.size()) {}

  std::string run() {
    header();
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      if (kernel_[id].is_listed()) op(id, kernel_[id]);
    }
    return text_;
  }

 private:
  void header() {
    std::vector<std::string> parameters;
    for (const Parameter& parameter : kernel_.parameters) {
      parameters.push_back(fmt::format("@{}: {}{}", name_text(parameter.name),
                                       to_string(parameter.kind), element_text(parameter.element)));
    }
    text_ = fmt::format("sfir {}\nkernel {}({})\n", text_version, name_text(kernel_.name),
                        fmt::join(parameters, ", "));
    if (const auto& block = kernel_.block) {
      text_ += fmt::format("block {}, {}, {}\n", block->x, block->y, block->z);
    }
    for (std::size_t tile = 0; tile < kernel_.shared.size(); ++tile) {
      const auto& [size, element] = kernel_.shared[tile];
      text_ += fmt::format("shared ${} [{}]{}\n", tile, size, element_text(element));
    }
    for (std::size_t at = 0; at < kernel_.tables.size(); ++at) {
      const Table& table = *kernel_.tables[at];
      text_ += fmt::format("table &{} {} [{}]\n", at, to_string(dtype_of(table.element())),
                           fmt::join(table.entries(), ", "));
    }
  }

  std::string operand(ValueId id) const {
    const Op& op = kernel_[id];
    if (op.opcode == Opcode::parameter)
      return "@" + name_text(kernel_.parameters[op.immediate].name);
    if (op.opcode != Opcode::constant) return fmt::format("%{}", numbers_[id]);
    if (op.type.dtype == DType::boolean) return op.immediate != 0 ? "true" : "false";
    return fmt::format("{}{}", op.type.dtype == DType::sf16 ? "code:" : "", op.immediate);
  }

  std::vector<std::string> arguments(const Op& op) const {
    std::vector<std::string> words;
    switch (op.info().immediate) {
      case Immediate::none: break;
      case Immediate::number: words.push_back(std::to_string(op.immediate)); break;
      case Immediate::buffer: words.push_back("@" + name_text(kernel_.memory_name(op))); break;
      case Immediate::shared: words.push_back(fmt::format("${}", op.immediate)); break;
      case Immediate::table: words.push_back(fmt::format("&{}", op.immediate)); break;
    }
    for (const ValueId id : op.operands()) words.push_back(operand(id));
    return words;
  }

  void op(ValueId id, const Op& op) {
    const bool located = locations_ == Locations::shown && op.place.source;
    if (located && file_ != op.place.source->name) {
      file_ = op.place.source->name;
      text_ += fmt::format("file {}\n", string_literal(*file_));
    }
    if (op.opcode == Opcode::end) --depth_;
    std::string line(2 * depth_, ' ');
    const bool has_value = op.type.dtype != DType::none;
    if (has_value) {
      numbers_[id] = next_number_++;
      line += fmt::format("%{} = ", numbers_[id]);
    }
    line += op.info().name;
    if (const auto words = arguments(op); !words.empty()) {
      line += fmt::format(" {}", fmt::join(words, ", "));
    }
    if (op.predicate != no_value) line += " if " + operand(op.predicate);
    if (has_value) line += " : " + to_string(op.type);
    text_ += located ? fmt::format("{:<58} at {}:{}\n", line, op.place.line, op.place.column)
                     : line + "\n";
    if (op.opcode == Opcode::loop) ++depth_;
  }

  const Kernel& kernel_;
  Locations locations_;
  std::vector<int> numbers_;
  int next_number_ = 0;
  std::size_t depth_ = 1;
  std::optional<std::string> file_;
  std::string text_;
};

}  // namespace

std::string print(const Kernel& kernel, Locations locations) {
  return Printer(kernel, locations).run();
}

}  // namespace sfjit::ir
