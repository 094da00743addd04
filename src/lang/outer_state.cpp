#include "lang/outer_state.hpp"

#include <algorithm>

#include "lang/objects.hpp"

namespace sfjit::lang {
namespace {

/// The items of a list or a tuple, or the values of a dict.
Values contents_of(Context& context, const Object& container) {
  context.charge(container.length().value_or(0));
  if (const auto* sequence = dynamic_cast<const Sequence*>(&container)) return sequence->items;
  Values values;
  for (const auto& [key, value] : dynamic_cast<const Dict&>(container).entries())
    values.push_back(value);
  return values;
}

bool are_alike(Context& context, const Values& first, const Values& second);

/// Whether the second trip has left what the first did. Each makes traced values of its own.
bool is_alike(Context& context, const Value& first, const Value& second) {
  if (first.object() && first.object() == second.object()) return true;
  if (first.type_name() != second.type_name()) return false;
  if (const auto* traced = first.as<Traced>())
    return *traced == *second.as<Traced>() || traced->trace != second.as<Traced>()->trace;
  if (!first.object<Sequence>() && !first.object<Dict>())
    return repr(context, first) == repr(context, second);
  const Context::Descent descent(context);
  return are_alike(context, contents_of(context, *first.object()),
                   contents_of(context, *second.object()));
}

bool are_alike(Context& context, const Values& first, const Values& second) {
  return std::ranges::equal(first, second, std::bind_front(is_alike, std::ref(context)));
}

}  // namespace

OuterState::OuterState(Context& context) : context_(context) { context.loops.push_back(this); }

OuterState::~OuterState() { context_.loops.pop_back(); }

void OuterState::before_change(Object& container) {
  if (container.is_older_than(start_) && changed_.insert(&container).second)
    changes_.push_back(
        {container.shared_from_this(), context_.place, container.length().value_or(0)});
}

void OuterState::check_next_trip(const std::function<bool()>& retraces_alike) {
  if (changes_.empty()) return;
  const std::size_t count = changes_.size();
  std::vector<Values> after_first;
  for (const auto& [container, place, length] : changes_) {
    after_first.push_back(contents_of(context_, *container));
    // A list may grow as a log that is never read. With no items to read, that shows.
    if (auto* list = dynamic_cast<Sequence*>(container.get()); list && list->length() != length)
      std::ranges::fill(list->items, Value());
  }
  const bool was_rehearsing = std::exchange(context_.is_rehearsing, true);
  const bool has_same_ops = retraces_alike();
  context_.is_rehearsing = was_rehearsing;

  const auto refuse = [&](const Change& change) {
    trace::refuse_outer_state(change.place, "an item of this " + change.container->type_name());
  };
  if (!has_same_ops || changes_.size() != count) refuse(changes_.front());
  for (std::size_t at = 0; at < count; ++at) {
    const auto& [container, place, length] = changes_[at];
    auto* const list = dynamic_cast<Sequence*>(container.get());
    const bool is_log = list && std::ssize(after_first[at]) != length;
    if (!is_log && !are_alike(context_, after_first[at], contents_of(context_, *container)))
      refuse(changes_[at]);
    if (list) list->items = after_first[at];
  }
}

}  // namespace sfjit::lang
