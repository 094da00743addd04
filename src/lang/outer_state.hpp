// A loop's body is traced once, so it must not hand state to the next trip through a list or a dict
// from outside. If it changes one, that trip is rehearsed: it has to give the same ops, and to
// leave the same state.
#pragma once

#include <functional>
#include <set>

#include "lang/context.hpp"

namespace sfjit::lang {

/// While it lives, it notes the changes to objects that are older than itself.
class OuterState {
 public:
  explicit OuterState(Context& context);
  ~OuterState();
  OuterState(const OuterState&) = delete;
  OuterState& operator=(const OuterState&) = delete;

  void before_change(Object& container);
  /// Once the body has been traced. `retraces_alike` does that again.
  void check_next_trip(const std::function<bool()>& retraces_alike);

 private:
  struct Change {
    std::shared_ptr<Object> container;
    Place place;          // of the first
    std::int64_t length;  // before it
  };

  Context& context_;
  const std::uint64_t start_ = Object::now();
  std::vector<Change> changes_;
  std::set<const Object*> changed_;
};

}  // namespace sfjit::lang
