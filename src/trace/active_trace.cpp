#include "trace/active_trace.hpp"

#include <set>
#include <utility>

#include "trace/definition.hpp"

namespace sfjit::trace {
namespace {

thread_local ActiveTrace* innermost = nullptr;

std::vector<sf::detail::Bound> bind(std::span<const Symbol> symbols) {
  const auto to_public = []<class T>(const T& held) -> sf::detail::Bound {
    if constexpr (std::same_as<T, Term>) {
      return handle_to(held);
    } else if constexpr (std::same_as<T, Address>) {
      return handle_to<sf::Pointer>(held);
    } else {
      return held;
    }
  };
  std::vector<sf::detail::Bound> bound;
  for (const Symbol& symbol : symbols) bound.push_back(std::visit(to_public, symbol));
  return bound;
}

/// C++ cannot refuse a `return` that leaves a predicate early, but such a predicate is often empty.
void warn_of_unused_predicates(const Recording& recording, const Request& request) {
  std::set<std::string> seen;
  for (const Place& place : recording.unused_predicates()) {
    std::string warning = place.describe(
        "nothing was traced under this predicate, so it has no effect. It masks the operations in "
        "its scope, and not an assignment, return, break or continue; to skip code, put that code "
        "under the opposite mask");
    if (seen.insert(warning).second) request.on_warning(std::move(warning));
  }
}

}  // namespace

ActiveTrace::ActiveTrace(Recording& recording)
    : recording_(recording), outer_(std::exchange(innermost, this)) {}

ActiveTrace::~ActiveTrace() { innermost = outer_; }

Recording* ActiveTrace::recording() { return innermost ? &innermost->recording_ : nullptr; }

void ActiveTrace::leave_predicate() noexcept {
  if (innermost) innermost->recording_.leave_predicate();
}

Place ActiveTrace::place(const sf::Here& here) {
  std::shared_ptr<const Source> unshared;
  auto& source = innermost ? innermost->sources_[here.file_name()] : unshared;
  if (!source) source = std::make_shared<Source>(Source{here.file_name(), {}});
  return {source, static_cast<int>(here.line()), static_cast<int>(here.column())};
}

Body cpp_body(std::function<void(std::span<const sf::detail::Bound>)> function) {
  return [function = std::move(function)](Recording& recording, std::span<const Symbol> symbols,
                                          const Request& request) {
    const ActiveTrace active(recording);
    function(bind(symbols));
    warn_of_unused_predicates(recording, request);
  };
}

}  // namespace sfjit::trace
