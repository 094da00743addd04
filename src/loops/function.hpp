// A kernel in the loop IR.
#pragma once

#include <map>
#include <set>

#include "loops/graph.hpp"
#include "loops/paths.hpp"
#include "loops/statement.hpp"
#include "loops/target.hpp"

namespace sfjit::loops {

struct Memory {
  enum class Kind : std::uint8_t {
    buffer,
    shared,
    table,
    tile,       // a value of the kernel that is not kept in registers
    workspace,  // for helpers, after all the rest of the scratch
  };

  Kind kind = Kind::tile;
  Element element = Element::i16;
  Expr size = nullptr;
  Interval range{};          // of what it may hold
  bool holds_codes = false;  // known of a carry only
  std::int64_t place = 0;    // a buffer's parameter, a table's number, or an offset in the scratch
  ElementType declared = ElementType::sf16;  // of a buffer

  bool is_alone = false;                        // of a buffer: as in ir::ArgumentFacts
  bool is_kept = false;                         // from one program to the next
  bool is_forwarded = false;                    // in registers, where forward_vectors can
  std::shared_ptr<const ir::Table> contents{};  // if they are known while compiling
  bool is_in_code = false;                      // a table that the kernel does not come with

  bool is_buffer() const { return kind == Kind::buffer; }
  bool is_tile() const { return kind == Kind::tile; }
  bool is_in_scratch() const { return !is_buffer() && kind != Kind::table; }
  /// Whether the kernel's own stores can reach it.
  bool is_writable() const { return is_buffer() || kind == Kind::shared; }
};

/// A kernel's speculative version is compiled first. The checked one serves the programs whose
/// guards fail: it assumes nothing, so it checks each access in its place and fuses less.
enum class Version : std::uint8_t { speculative, checked };

struct Function {
  Function(const Target& chosen, Version taken) : target(chosen), version(taken) {}

  const Target target;
  const Version version;
  /// The most programs that a launch has along each axis.
  std::array<std::int64_t, 3> largest_grid{limits::grid_axis, limits::grid_axis, limits::grid_axis};
  Graph graph;
  std::vector<Memory> memories;
  /// One program, until `add_guards` puts the loop over the programs around it.
  Block body;

  /// What runs before the first program that uses a scratch, until `add_guards` moves it.
  Block setup;
  /// What the body takes for granted. A program for which one is false takes the slow path. The
  /// ranges of arguments rest on the first list, so it is tested before anything is computed.
  std::vector<Expr> argument_assumptions, assumptions;
  /// The buffers that those assumptions keep from overlapping, with the lower first.
  std::set<std::pair<MemoryId, MemoryId>> apart;
  /// The buffers that the kernel stores to.
  std::set<MemoryId> stored;

  std::set<Note> notes;
  /// The offsets in the scratch of values that more than one Part uses.
  std::map<Expr, std::int64_t, ById> slots;
  std::int64_t scratch_bytes = 0;

  bool can_assume(Expr condition) const {
    return condition->is(1) ||
           (version == Version::speculative && condition->is_invariant() && !condition->is(0));
  }
  void assume(Expr condition);
  void note(ir::ValueId op, Path path);

  MemoryId new_tile(std::int64_t size, const Interval& range);
  /// One that the code carries.
  MemoryId new_table(std::span<const std::int64_t> entries);
  View workspace(std::int64_t bytes);
  /// Buffers of one type may overlap, unless that is ruled out. Other memory overlaps only itself.
  bool may_alias(MemoryId a, MemoryId b) const {
    return a == b || (memories[a].is_buffer() && memories[b].is_buffer() && !memories[a].is_alone &&
                      !memories[b].is_alone && memories[a].declared == memories[b].declared &&
                      !apart.contains(std::minmax(a, b)));
  }

  /// The program's index along an axis of the grid.
  Expr program(std::int64_t axis) {
    // It is the variable of a loop, and so must not fold into a constant.
    return graph.input(Op::program, axis, {0, std::max<std::int64_t>(largest_grid[axis] - 1, 1)});
  }
  /// An index for each axis, which is 0 along an axis of size 1.
  std::array<Expr, 3> lanes(const ir::Shape& shape);
  /// The row-major position of a lane.
  Expr position(const ir::Shape& shape);
  /// All of a tile that holds a value of this shape.
  View view(MemoryId tile, const ir::Shape& shape, bool is_written = false);
  std::vector<Expr> sizes(const ir::Axes& axes);
  Store store(MemoryId tile, Expr offset, Expr value);
  Nest fill(MemoryId tile, const ir::Shape& shape, Expr value);
};

}  // namespace sfjit::loops
