#include <fmt/format.h>

#include "emit/constants.hpp"
#include "emit/emit.hpp"
#include "emit/kernel_writer.hpp"
#include "emit/scalar_c.hpp"
#include "ir/lifetimes.hpp"
#include "support/layout.hpp"

namespace sfjit::emit {
namespace {

using ir::Op;
using ir::OpClass;
using ir::Opcode;
using ir::ValueId;

constexpr std::array index_names{"i", "j", "k"};

class PortableWriter final : KernelWriter {
 public:
  PortableWriter(const ir::Kernel& kernel, const std::string& name)
      : KernelWriter(kernel, outline(kernel), name.empty() ? usual_prefix : "sfjit_" + name + "_"),
        kernel_(kernel),
        name_(name) {}

  Emitted run() {
    const Layout layout = lay_out(lifetimes());
    const std::int64_t bytes = 8 * layout.size;
    CWriter top;
    top.line("/* Portable C from sfjit. */");
    top.line("#include \"sf16_builtins.h\"\n");
    write_exports(top, bytes);
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      if (has_array(kernel_[id])) top.line("#define v{} (tiles + {})", id, layout.offsets[id]);
    }
    for (std::size_t tile = 0; tile < kernel_.shared.size(); ++tile) {
      top.line("#define shared{} (tiles + {})", tile, layout.offsets[kernel_.size() + tile]);
    }
    // Tables stand in the C, so that a driver has nothing more to hand over.
    for (std::size_t at = 0; at < kernel_.tables.size(); ++at) {
      const ir::Table& table = *kernel_.tables[at];
      write_array(top,
                  fmt::format("static const {} {}table{}", c_type(table.element()), prefix(), at),
                  table.entries());
    }
    return {top.text() + write_functions(), bytes};
  }

 private:
  static bool has_array(const Op& op) {
    return op.is_listed() && (op.type.dtype != ir::DType::none || op.opcode == Opcode::yield);
  }

  static std::vector<Outline> outline(const ir::Kernel& kernel) {
    std::vector<Outline> steps;
    for (const Op& op : kernel.ops) {
      if (op.opcode == Opcode::end) steps[op.inputs[0]].loop_end = static_cast<int>(steps.size());
      steps.push_back({op.is_listed() ? 4 : 0});
    }
    return steps;
  }

  /// These come ahead of the macros for the values, one of which may have the kernel's name.
  void write_exports(CWriter& out, std::int64_t scratch_bytes) const {
    const std::string stem = name_.empty() ? "sf" : name_;
    out.line("const int64_t {}_scratch_bytes = {};", stem, scratch_bytes);
    out.line("/* Each op that can fault, its kind of fault and its source line. */");
    write_array(out, fmt::format("const int32_t {}_fault_sites", stem), fault_sites(kernel_));
    if (!name_.empty()) {
      out.line("int {}kernel(sf_context* cx);", prefix());
      out.line("int {}(sf_context* cx) {{ return {}kernel(cx); }}", name_, prefix());
    }
    out.line("");
  }

  /// In lanes. A yield holds its carry's next value until the end of the trip.
  std::vector<Lifetime> lifetimes() const {
    const std::vector<ValueId> last = ir::last_uses(kernel_);
    std::vector<Lifetime> blocks;
    ValueId loop = 0;
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      const Op& op = kernel_[id];
      if (op.opcode == Opcode::loop) loop = id;
      Lifetime block{has_array(op) ? op.lanes() : 0, op.opcode == Opcode::carry ? loop : id,
                     last[id]};
      if (op.opcode == Opcode::yield)
        block = {kernel_[op.inputs[0]].lanes(), id, last[op.inputs[0]]};
      if (op.opcode == Opcode::end) {
        // The loop's head reads its upper bound on every trip.
        int& bound_last = blocks[kernel_[op.inputs[0]].inputs[1]].last;
        bound_last = std::max(bound_last, id);
      }
      blocks.push_back(block);
    }
    for (const ir::SharedTile& tile : kernel_.shared)
      blocks.push_back({tile.size, 0, kernel_.size()});
    return blocks;
  }

  void begin_function() override {
    out().line("int64_t* const tiles = (int64_t*)cx->scratch;");
    out().line("(void)tiles;");
  }

  void begin_program() override {
    for (std::size_t tile = 0; tile < kernel_.shared.size(); ++tile) {
      out().line("for (int i = 0; i < {}; ++i) shared{}[i] = 0;", kernel_.shared[tile].size, tile);
    }
  }

  /// An element of a value. A constant or a parameter is the same at every index.
  std::string at(ValueId id, const std::string& index) const {
    if (id == ir::no_value) return "1";
    const Op& op = kernel_[id];
    if (op.opcode == Opcode::constant) return c_integer(op.immediate);
    if (op.opcode == Opcode::parameter) return fmt::format("cx->arguments[{}].value", op.immediate);
    return fmt::format("v{}[{}]", id, index);
  }

  /// The value's element at the indices i, j and k of a loop nest that it broadcasts to.
  std::string lane(ValueId id) const {
    if (id == ir::no_value) return at(id, "");
    const ir::Axes strides = kernel_[id].type.shape.strides();
    std::vector<std::string> terms;
    for (int axis = 0; axis < limits::rank; ++axis) {
      if (strides[axis] == 1) terms.emplace_back(index_names[axis]);
      if (strides[axis] > 1)
        terms.push_back(fmt::format("{} * {}", index_names[axis], strides[axis]));
    }
    return at(id, terms.empty() ? "0" : fmt::format("{}", fmt::join(terms, " + ")));
  }

  static std::string loops(const ir::Shape& shape) {
    std::string heads;
    for (int axis = 0; axis < limits::rank; ++axis) {
      const std::int64_t size = shape.padded()[axis];
      if (size > 1)
        heads += fmt::format("for (int {0} = 0; {0} < {1}; ++{0}) ", index_names[axis], size);
    }
    return heads;
  }

  void copy(ValueId to, ValueId from, std::int64_t lanes) {
    out().line("for (int i = 0; i < {}; ++i) v{}[i] = {};", lanes, to, at(from, "i"));
  }

  void write_step(int id) override {
    const Op& op = kernel_[id];
    if (op.is(OpClass::elementwise)) return elementwise(id, op);
    if (op.is(OpClass::access)) return access(id, op);
    if (op.opcode == Opcode::cumsum) return scan(id, op);
    if (op.is(OpClass::reduction)) return reduction(id, op);
    const std::string nest = loops(op.type.shape);
    switch (op.opcode) {
      case Opcode::program_id: return out().line("v{}[0] = cx->program[{}];", id, op.immediate);
      case Opcode::num_programs: return out().line("v{}[0] = cx->grid[{}];", id, op.immediate);
      case Opcode::arange:
        return out().line("for (int i = 0; i < {}; ++i) v{}[i] = sf_int_add({}, i);", op.lanes(),
                          id, c_integer(op.immediate));
      case Opcode::broadcast: return out().line("{}{} = {};", nest, lane(id), lane(op.inputs[0]));
      case Opcode::transpose:
        return out().line("for (int i = 0; i < {0}; ++i) v{1}[i] = v{2}[i % {3} * {4} + i / {3}];",
                          op.lanes(), id, op.inputs[0], op.type.shape[1], op.type.shape[0]);
      case Opcode::reshape:
      case Opcode::result: return copy(id, op.inputs[0], op.lanes());
      case Opcode::yield: return copy(id, op.inputs[1], kernel_[op.inputs[1]].lanes());
      case Opcode::dot: return dot(id, op);
      case Opcode::loop:
        for (const ValueId carry : kernel_.carries(id))
          copy(carry, kernel_[carry].inputs[0], kernel_[carry].lanes());
        return open_loop(id, lane(id), lane(op.inputs[0]), lane(op.inputs[1]));
      case Opcode::end: return end_loop(id);
      default: return;
    }
  }

  void end_loop(ValueId end) {
    for (ValueId id = end - 1; kernel_[id].opcode == Opcode::yield || !kernel_[id].is_listed();
         --id) {
      const ValueId carry = kernel_[id].inputs[0];
      if (carry != ir::no_value) copy(carry, id, kernel_[carry].lanes());
    }
    out().close();
  }

  void elementwise(ValueId id, const Op& op) {
    const std::string nest = loops(op.type.shape);
    if (op.is_division())
      out().line("{}if ({} == 0) return sf_trap(cx, {}, 0);", nest, lane(op.inputs[1]), id);
    out().line(
        "{}{} = {};", nest, lane(id),
        fmt::format(fmt::runtime(scalar_pattern(op.opcode, op.type.dtype)), lane(op.inputs[0]),
                    lane(op.inputs[1]), lane(op.inputs[2]), lane(op.predicate)));
  }

  void access(ValueId id, const Op& op) {
    const std::string nest = loops(op.type.shape), offset = lane(op.inputs[0]),
                      data = lane(op.inputs[2]);
    const std::string live =
        lane(op.inputs[1]) + (op.predicate == ir::no_value ? "" : " && " + lane(op.predicate));
    const ElementType element = kernel_.element_of(op);
    const auto fixed_size = kernel_.fixed_size(op);
    const std::string size =
        fixed_size ? c_integer(*fixed_size) : fmt::format("cx->arguments[{}].value", op.immediate);
    const std::string cell = fmt::format("{}[{}]", memory(op), offset);
    out().line("{}if ({} && sf_outside({}, {})) return sf_trap(cx, {}, {});", nest, live, offset,
               size, id, offset);
    const bool holds_codes = element == ElementType::sf16;
    if (op.is_load()) {
      return out().line("{}{} = {} ? {} : {};", nest, lane(id), live,
                        holds_codes ? fmt::format("sf16_read({})", cell) : cell, data);
    }
    const Interval range = value_range(element);
    const std::string clamped =
        fmt::format("sf_clamp({}, {}, {}, &cx->events, 1)", data,
                    c_integer(static_cast<std::int64_t>(range.low)), range.high);
    out().line("{}if ({}) {} = ({}){};", nest, live, cell, c_type(element),
               holds_codes ? data : clamped);
  }

  std::string memory(const Op& access) const {
    if (!access.is_on_buffer())
      return fmt::format("{}{}", access.is_shared() ? "shared" : prefix() + "table",
                         access.immediate);
    const std::string data = fmt::format("cx->arguments[{}].data", access.immediate);
    const ElementType element = kernel_.element_of(access);
    return size_in_bytes(element) == 2 ? data
                                       : fmt::format("(({}*)(void*){})", c_type(element), data);
  }

  /// Opens a block in which `any` says whether any lane of the predicate is live.
  void open_with_any(const Op& op) {
    out().open("");
    out().line("int64_t any = 0;");
    out().line("{}any |= {};",
               op.predicate == ir::no_value ? "" : loops(kernel_[op.predicate].type.shape),
               lane(op.predicate));
  }

  /// Opens the loops over the outputs of a reduction or a dot, whose events count once each.
  void open_outputs(std::int64_t rows, std::int64_t columns) {
    out().open("for (int j = 0; j < {}; ++j) for (int k = 0; k < {}; ++k)", rows, columns);
    out().line("sf16_events seen = {{0, 0, 0, 0}};");
  }

  void close_outputs(ValueId id, std::int64_t columns, const std::string& live) {
    out().line("v{}[j * {} + k] = total;", id, columns);
    out().line("sf16_count_once(&cx->events, &seen, {});", live);
    out().close();
    out().close();
  }

  void reduction(ValueId id, const Op& op) {
    const auto [outer, length, inner] =
        ir::reduction_axes(kernel_[op.inputs[0]].type.shape, op.immediate);
    const auto element = [&](const char* step) {
      return at(op.inputs[0], fmt::format("(j * {} + {}) * {} + k", length, step, inner));
    };
    const Opcode step = ir::step_of(op.opcode);
    const char* combine = step == Opcode::maximum   ? "sf_int_maximum(total, {})"
                          : step == Opcode::minimum ? "sf_int_minimum(total, {})"
                          : op.events() != 0        ? "sf16_add(total, {}, &seen, 1)"
                                                    : "sf_int_add(total, {})";
    open_with_any(op);
    open_outputs(outer, inner);
    out().line("int64_t total = {};", element("0"));
    out().line("for (int n = 1; n < {}; ++n) total = {};", length,
               fmt::format(fmt::runtime(combine), element("n")));
    if (op.opcode == Opcode::argmax || op.opcode == Opcode::argmin) {
      out().line("int first = 0;");
      out().line("while ({} != total) ++first;", element("first"));
      out().line("total = first;");
    }
    close_outputs(id, inner, "any");
  }

  void scan(ValueId id, const Op& op) {
    const auto [outer, length, inner] = ir::reduction_axes(op.type.shape, op.immediate);
    const std::string before =
        fmt::format("(i / {0} % {1} == 0 ? 0 : v{2}[i - {0}])", inner, length, id);
    open_with_any(op);
    out().line("for (int i = 0; i < {}; ++i) v{}[i] = {};", op.lanes(), id,
               fmt::format(fmt::runtime(scalar_pattern(Opcode::add, op.type.dtype)), before,
                           at(op.inputs[0], "i"), "", "any"));
    out().close();
  }

  void dot(ValueId id, const Op& op) {
    const std::int64_t depth = kernel_[op.inputs[0]].type.shape[1], columns = op.type.shape[1];
    const bool by_lane = op.predicate != ir::no_value &&
                         kernel_[op.predicate].type.shape.broadcasts_to(op.type.shape);
    open_with_any(op);
    open_outputs(op.type.shape[0], columns);
    out().line("int64_t total = {};", lane(op.inputs[2]));
    const char* step = op.events() != 0 ? "sf16_fma({}, {}, total, &seen, 1)"
                                        : "sf_int_add(sf_int_mul({}, {}), total)";
    out().line("for (int n = 0; n < {}; ++n) total = {};", depth,
               fmt::format(fmt::runtime(step), at(op.inputs[0], fmt::format("j * {} + n", depth)),
                           at(op.inputs[1], fmt::format("n * {} + k", columns))));
    close_outputs(id, columns, by_lane ? lane(op.predicate) : "any");
  }

  const ir::Kernel& kernel_;
  std::string name_;
};

}  // namespace

Emitted portable_c(const ir::Kernel& kernel, const std::string& name) {
  return PortableWriter(kernel, name).run();
}

}  // namespace sfjit::emit
