// Lowers loads and stores.
#pragma once

#include <vector>

#include "emit/vector/fuser.hpp"

namespace sfjit::emit {

class AccessPlanner {
 public:
  /// Plans the clearing of the shared tiles as well.
  AccessPlanner(const ir::Kernel& kernel, Plan& plan, Fuser& fuser);

  Form load(ir::ValueId id);
  void store(ir::ValueId id);

 private:
  struct Access {
    ir::ValueId id;
    const ir::Op& op;
    Scalar memory, size;
    Mask mask;
    std::variant<Affine, View> offsets;
    Axes sizes;  // along which anything about the access varies
  };

  Access begin(ir::ValueId id);
  Call helper(const Access& access, const View& values, std::optional<Scalar> other = {}) const;
  /// The tile in memory, with its stride along `unit_axis` taken to be 1, and when that is valid.
  std::pair<View, Scalar> in_place(const Access& access, const Affine& offsets, int unit_axis);
  View aim(const Scalar& direct, const View& memory, const View& staging, std::optional<Call> fill);
  Scalar clear_of_loads(int loop, const View& target);
  Form select_other(const Access& access, const Form& loaded);
  void note_layout(const Access& access, const Scalar& inner_stride);

  const ir::Kernel& kernel_;
  Plan& plan_;
  Scalars& scalars_;
  Fuser& fuser_;
  std::vector<bool> dead_lanes_matter_, outlives_a_store_;
  std::vector<Scalar> shared_;
};

}  // namespace sfjit::emit
