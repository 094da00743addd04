// Holds each value's form, gathers lane arithmetic into loops, and converts between forms.
//
// One loop is open for each shape. It joins the plan only when it is closed, so steps that come
// meanwhile run before it. A closed loop can still gain an output for a value that is needed later.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/interval.hpp"
#include "emit/vector/plan.hpp"

namespace sfjit::emit {

/// An sf_mask in scratch, as helpers take it.
struct Mask {
  Scalar descriptor;  // 0 if every lane is live
  Scalar all;         // holds only if every lane is live
  Axes sizes;         // along which it varies
  bool by_lane = false;
};

class Fuser {
 public:
  Fuser(const ir::Kernel& kernel, Plan& plan);

  const Form& form(ir::ValueId id) const { return forms_[id]; }
  void define(ir::ValueId id, Form form);
  /// The value, if all its lanes are one scalar.
  std::optional<Scalar> scalar(ir::ValueId id) const;
  /// The bool as a Region, if it is one or is a scalar. No value at all is true everywhere.
  std::optional<Region> region(ir::ValueId id) const;
  /// The bytes of each lane.
  int bytes(ir::ValueId id) const;
  /// The value's shape with 1 along the axes where its form does not vary.
  Axes varying_sizes(ir::ValueId id) const;

  /// The loop for these sizes, with room for another op.
  int open(const Axes& sizes);
  /// The value as a node of an open loop.
  int node(int loop, ir::ValueId id);
  int add(int loop, const Node& node);
  int add(int loop, View view, ir::Scalar type);
  int combine(int loop, ir::Opcode opcode, ir::Scalar type, const std::array<int, 3>& inputs);
  void close(int loop);
  void close_all(int except = -1);

  View new_tile(const Axes& sizes, int bytes);
  /// The value in memory, with any strides.
  View view(ir::ValueId id);
  /// The value in a scratch tile of its whole shape, with no gaps.
  View dense_view(ir::ValueId id);
  /// Writes the value to a dense view of these sizes, by the time that its loop closes.
  void write(ir::ValueId id, const View& to, const Axes& sizes);
  /// Reads the one element of a view into a variable.
  Scalar read(const View& view);
  /// Where both hold; either may be ir::no_value.
  Mask mask(ir::ValueId first, ir::ValueId second);

  /// What is made inside a loop's body must not be reused after it.
  void enter_body();
  void leave_body();

  /// The op that is being lowered, which notes are about.
  ir::ValueId current = ir::no_value;
  void note(Path path, int loop = -1) { plan_.notes.push_back({current, path, loop}); }

 private:
  struct OpenLoop {
    int loop;
    std::map<ir::ValueId, int> nodes{};
    int ops = 0;
  };
  struct Cache {
    std::map<std::pair<ir::ValueId, ir::ValueId>, Mask> masks;
    std::map<ir::ValueId, View> filled;
  };

  Scalar pinned(const Scalar& value);
  void pin(Affine& affine);
  int region_node(int loop, ir::ValueId id, const Region& region);
  View output_of(const Register& value);
  View materialise(ir::ValueId id, const Axes& sizes);
  Mask describe(const Region& region, const Axes& sizes);
  Mask describe_lanes(ir::ValueId first, ir::ValueId second, const Axes& sizes);

  const ir::Kernel& kernel_;
  Plan& plan_;
  Scalars& scalars_;
  std::vector<analysis::Interval> intervals_;
  std::vector<Form> forms_;
  std::map<Axes, OpenLoop> open_;
  std::map<std::pair<int, int>, View> outputs_;
  std::vector<Cache> caches_{1};
};

}  // namespace sfjit::emit
