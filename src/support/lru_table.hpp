#pragma once

#include <boost/multi_index/member.hpp>
#include <boost/multi_index/ordered_index.hpp>
#include <boost/multi_index/sequenced_index.hpp>
#include <boost/multi_index_container.hpp>
#include <memory>

#include "support/fork_gate.hpp"

namespace sfjit {

/// A table for many threads, which drops the entry that was used longest ago when it is full.
template <class Key, class Value>
class LruTable {
 public:
  explicit LruTable(std::size_t capacity) : capacity_(capacity) {}

  std::shared_ptr<Value> find(const Key& key) {
    const ShortLock lock(mutex_);
    const auto& by_key = entries_.template get<1>();
    const auto found = by_key.find(key);
    if (found == by_key.end()) return nullptr;
    entries_.relocate(entries_.begin(), entries_.template project<0>(found));
    return found->value;
  }

  /// Gives the key's value, which is an earlier one if another thread came first.
  std::shared_ptr<Value> insert(const Key& key, const std::shared_ptr<Value>& value) {
    std::shared_ptr<Value> dropped;  // destroyed after the lock is released
    const ShortLock lock(mutex_);
    const auto entry = entries_.push_front({key, value}).first;
    if (entries_.size() > capacity_) {
      dropped = entries_.back().value;
      entries_.pop_back();
    }
    return entry->value;
  }

 private:
  struct Entry {
    Key key;
    std::shared_ptr<Value> value;
  };
  using ByUse = boost::multi_index::sequenced<>;
  using ByKey =
      boost::multi_index::ordered_unique<boost::multi_index::member<Entry, Key, &Entry::key>>;

  const std::size_t capacity_;
  std::mutex mutex_;
  boost::multi_index_container<Entry, boost::multi_index::indexed_by<ByUse, ByKey>> entries_;
};

}  // namespace sfjit
