// The trace under way on the calling thread, and the public handles to what it holds.
// sfjit/trace.hpp and sfjit/builder.hpp are both built on these.
#pragma once

#include <map>

#include "support/internals.hpp"
#include "trace/builder.hpp"

namespace sfjit::trace {

class ActiveTrace {
 public:
  explicit ActiveTrace(Recording& recording);
  ~ActiveTrace();
  ActiveTrace(const ActiveTrace&) = delete;
  ActiveTrace& operator=(const ActiveTrace&) = delete;

  /// Null outside a kernel.
  static Recording* recording();
  static void leave_predicate() noexcept;
  /// The places of one trace share their files.
  static Place place(const sf::Here& here);

 private:
  Recording& recording_;
  ActiveTrace* outer_;
  std::map<const char*, std::shared_ptr<const Source>> sources_;
};

inline sf::Value handle_to(const Term& term) {
  sf::Value value;
  sf::Internals::term(value) = term;
  return value;
}

/// An sf::Pointer or an sf::Shared.
template <class Memory>
Memory handle_to(const Address& address) {
  Memory memory;
  sf::Internals::address(memory) = address;
  return memory;
}

/// An sf::Table or an sf::Tabulated. One that is made inside a kernel meets the policy there and
/// then.
template <class Handle>
Handle handle_to(TableLiteral constants, const Place& place) {
  if (Recording* recording = ActiveTrace::recording()) Builder(*recording, place).table(constants);
  auto handle = sf::Internals::make<Handle>();
  sf::Internals::table(handle) = std::make_shared<const TableLiteral>(std::move(constants));
  return handle;
}

template <class Handle>
const TableLiteral& constants_of(const Handle& handle) {
  if (!sf::Internals::table(handle)) fail({}, "this table has been moved from");
  return *static_cast<const TableLiteral*>(sf::Internals::table(handle).get());
}

}  // namespace sfjit::trace
