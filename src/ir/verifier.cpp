#include "ir/verifier.hpp"

#include <algorithm>

#include "ir/lifetimes.hpp"
#include "ir/typing.hpp"

namespace sfjit::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel) : kernel_(kernel), owner_(kernel.ops.size(), no_value) {}

  void run() {
    std::size_t listed = 0;
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      const Op& op = kernel_[id];
      check_uses(id, op);
      if (const Type type = infer_type(kernel_, op); type != op.type) {
        fail(op.place, "{} gives {}, not {}", op.info().name, to_string(type), to_string(op.type));
      }
      if (!op.is_listed()) continue;
      check_op_count(++listed, op.place);
      check_structure(id, op);
      if (!open_.empty()) owner_[id] = open_.back().loop;
      previous_ = op.opcode;
    }
    if (!open_.empty()) fail(kernel_[open_.back().loop].place, "this loop has no end");
  }

 private:
  struct OpenLoop {
    ValueId loop;
    std::vector<ValueId> carries;
    std::size_t yielded = 0;
  };

  bool visible(ValueId value) const {
    return owner_[value] == no_value ||
           std::ranges::find(open_, owner_[value], &OpenLoop::loop) != open_.end();
  }

  void check_uses(ValueId id, const Op& op) const {
    op.for_each_use([&](ValueId use) {
      if (use < 0 || use >= id) fail(op.place, "{} uses an undefined value", op.info().name);
      if (op.opcode != Opcode::result && !visible(use)) {
        fail(op.place, "{} uses a value of a loop's body outside that loop", op.info().name);
      }
    });
    const bool maskable =
        !op.is(OpClass::source) && !op.is(OpClass::shape) && !op.is(OpClass::control);
    if (op.predicate != no_value && !maskable) {
      fail(op.place, "{} takes no predicate", op.info().name);
    }
  }

  void check_structure(ValueId id, const Op& op) {
    const auto require = [&](bool holds, std::string_view rule) {
      if (!holds) fail(op.place, "{}", rule);
    };
    const ValueId first = op.inputs[0];
    require(previous_ != Opcode::yield || op.opcode == Opcode::yield || op.opcode == Opcode::end,
            "yields stand last in a loop's body");
    switch (op.opcode) {
      case Opcode::loop:
        if (std::ssize(open_) == limits::loop_depth) {
          fail(op.place, "loops nest deeper than the limit of {}", limits::loop_depth);
        }
        open_.push_back({id, {}});
        break;
      case Opcode::carry:
        require(previous_ == Opcode::loop || previous_ == Opcode::carry,
                "carries stand first in a loop's body");
        require(owner_[first] != open_.back().loop, "a carry starts from outside its loop");
        open_.back().carries.push_back(id);
        break;
      case Opcode::yield:
        require(!open_.empty() && open_.back().yielded < open_.back().carries.size() &&
                    open_.back().carries[open_.back().yielded] == first,
                "a loop yields each of its carries once, in order");
        ++open_.back().yielded;
        break;
      case Opcode::end:
        require(!open_.empty() && open_.back().loop == first, "end names the innermost loop");
        require(open_.back().yielded == open_.back().carries.size(), "a carry has no yield");
        ended_ = first;
        open_.pop_back();
        break;
      case Opcode::result:
        require((previous_ == Opcode::end || previous_ == Opcode::result) &&
                    kernel_[first].opcode == Opcode::carry && owner_[first] == ended_,
                "a result names a carry of the loop that has just ended");
        break;
      default: break;
    }
  }

  const Kernel& kernel_;
  std::vector<ValueId> owner_;  // the innermost loop around each value
  std::vector<OpenLoop> open_;
  ValueId ended_ = no_value;
  Opcode previous_ = Opcode::constant;
};

/// Measured at 8 bytes a lane, so that the limit is the same on every backend.
void check_live_values(const Kernel& kernel) {
  const auto dying = deaths(kernel);
  std::int64_t lanes = 0;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    lanes += kernel[id].lanes();
    if (lanes * 8 > limits::scratch_bytes) {
      fail<sf::LaunchError>(kernel[id].place,
                            "the values in use here are over the limit of {} MiB of scratch memory",
                            limits::scratch_bytes >> 20);
    }
    for (const ValueId dead : dying[id]) lanes -= kernel[dead].lanes();
  }
}

}  // namespace

void verify(const Kernel& kernel) {
  if (kernel.parameters.size() > limits::kernel_parameters) {
    refuse("'{}' is over the limit of {} parameters", kernel.name, limits::kernel_parameters);
  }
  if (kernel.block) check_block(*kernel.block);
  check_shared_memory(kernel, {});
  Verifier(kernel).run();
  check_live_values(kernel);
}

void check_block(const sf::Dim3& block) {
  if (std::min({block.x, block.y, block.z}) < 1) {
    refuse("the block ({}, {}, {}) needs sizes of at least 1", block.x, block.y, block.z);
  }
  if (Shape{block.z, block.y, block.x}.lanes() > limits::block_lanes) {
    refuse("the block ({}, {}, {}) is over the limit of {} lanes", block.x, block.y, block.z,
           limits::block_lanes);
  }
}

void check_shared_memory(const Kernel& kernel, const Place& place) {
  std::int64_t room = limits::shared_bytes;
  for (const auto& [size, element] : kernel.shared) {
    const int bytes = size_in_bytes(element);
    if (size < 1) fail(place, "a shared tile needs a size of at least 1");
    if (size > room / bytes) {
      fail<sf::LaunchError>(place, "shared memory is over the limit of {} KiB, at {} bytes a value",
                            limits::shared_bytes >> 10, bytes);
    }
    room -= size * bytes;
  }
}

void check_table_size(std::int64_t size, const Place& place) {
  if (size < 1 || size > limits::table_entries)
    fail(place, "a table holds 1 to {} values, not {}", limits::table_entries, size);
}

void check_op_count(std::size_t listed_ops, const Place& place) {
  if (listed_ops > limits::kernel_ops) {
    fail(place,
         "the kernel is over the limit of {} ops; host loops unroll, and sf.fori_loop does not",
         limits::kernel_ops);
  }
}

}  // namespace sfjit::ir
