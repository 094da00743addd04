// A kernel that is being generated: its tile, its parameters, and the values that are in scope.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "tools/fuzz/generator.hpp"
#include "tools/fuzz/random.hpp"
#include "trace/builder.hpp"

namespace sfjit::fuzz {

using ir::Opcode;
using trace::literal;
using trace::Term;

// Every kernel takes the buffers x, y and out, then the ints n, stride, pitch and wild, and sf16 a.
inline constexpr std::int64_t buffer_count = 3, out_buffer = 2;

/// What a kernel expects of its launches.
struct Layout {
  sf::Shape tile;
  bool thread_style = false;
  int grid_axes = 1;  // the program's number is x + 2 * y + 4 * z where there are several
  bool independent = false;
  bool has_idioms = false, has_small_programs = false, is_codec = false;
  sf::Shape summed{};  // the axes of the sum that it is built around, if any
  std::array<ElementType, buffer_count> types{};

  bool needs_long_buffers() const { return has_idioms || has_small_programs || is_codec; }
  std::int64_t lanes() const { return ir::Shape(tile).lanes(); }
  std::int64_t columns() const { return tile.empty() ? 1 : tile.back(); }
};

/// Values in scope always broadcast to the tile, so any two can meet in an op.
class Draft {
 public:
  Draft(Random& random, const GeneratorLimits& limits, const Layout& layout);

  Random& random;
  const GeneratorLimits& limits;
  const Layout& layout;
  trace::Recording recording;

  std::vector<trace::Address> buffers, shared;
  ElementType shared_type = ElementType::sf16;
  Term count, stride, pitch, wild, code;
  Term program;
  std::vector<Term> indices;  // one for each axis of the tile
  Term lane;                  // within the tile, row-major
  Term own;                   // within the whole grid

  /// By ir::DType.
  using Scope = std::array<std::vector<Term>, 4>;
  Scope scope;

  /// Each op gets a line of its own, so a fault's line tells which op raised it.
  trace::Builder next();
  /// The same, on the line that it last gave.
  trace::Builder here() { return {recording, {source_, line_, 1}}; }
  Term op(Opcode opcode, std::initializer_list<Term> operands) {
    return next().apply(opcode, operands);
  }
  /// An sf16 value from memory of any type. One from ints is their clamp, which `wide` undoes.
  Term load(const trace::Address& memory, const Term& offset, const Term& mask = literal(true),
            const Term& other = literal(0));
  /// Likewise, a store of an sf16 value, or of the int that it was made from.
  void store(const trace::Address& memory, const Term& offset, const Term& value,
             const Term& mask = literal(true));
  /// An int as sf16, and back again.
  Term clamped(const Term& integer);
  Term wide(const Term& code);
  /// sf.fori_loop on values alone.
  std::vector<Term> loop(
      const Term& lower, const Term& upper, const std::vector<trace::Item>& initial,
      const std::function<std::vector<trace::Item>(const Term&, const std::vector<Term>&)>& body);
  /// The ops of each trip have the same lines, as those of a Python `for` do.
  void host_loop(std::int64_t trips, const std::function<void(std::int64_t)>& body);

  void keep(const Term& value);
  /// A value in scope, often a recent one.
  Term value(ir::DType type);
  /// The same, or a literal.
  Term operand(ir::DType type);
  /// `mask`, narrowed to the lanes where the offset lies in `0..size-1`.
  Term guarded(const Term& mask, const Term& offset, const Term& size);

 private:
  void declare_indices();
  bool holds_ints(const trace::Address& memory) const;

  std::shared_ptr<const Source> source_ = std::make_shared<Source>(Source{"generated", {}});
  int line_ = 0;
  std::map<ir::ValueId, Term> unclamped_;
};

/// Where an access goes, and the mask that keeps it legal in a launch with enough memory.
struct Target {
  Term offset, mask;
};

Target buffer_target(Draft& draft, bool must_be_own);
Term shared_offset(Draft& draft);
Term generate_mask(Draft& draft);

ir::Kernel generate_kernel(Random& random, const GeneratorLimits& limits, const Layout& layout);
Launch generate_launch(Random& random, const GeneratorLimits& limits, const Layout& layout);

}  // namespace sfjit::fuzz
