// The memory cache, in front of the disk cache and the compiler.
#include <map>
#include <mutex>
#include <set>

#include "jit/disk_cache.hpp"
#include "jit/jit.hpp"
#include "support/fork_gate.hpp"

namespace sfjit::jit {
namespace {

/// One unit's code. The first thread to lock it loads the code, and the others wait.
struct Slot {
  std::mutex mutex;
  std::optional<Code> code;
};

class MemoryCache {
 public:
  /// Never destroyed, since a host may keep kernels in its own static objects.
  static MemoryCache& get() {
    static auto* const cache = new MemoryCache;
    return *cache;
  }

  std::shared_ptr<Slot> slot(const Key& key) {
    const std::scoped_lock lock(mutex_);
    if (slots_.size() >= next_sweep_) {
      std::erase_if(slots_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * slots_.size() + 16;
    }
    std::shared_ptr<Slot> slot = slots_[key].lock();
    if (!slot) slots_[key] = slot = std::make_shared<Slot>();
    return slot;
  }

  bool is_first_warning_about(const std::filesystem::path& folder) {
    const std::scoped_lock lock(mutex_);
    return warned_.insert(folder).second;
  }

 private:
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<Slot>> slots_;
  std::size_t next_sweep_ = 0;
  std::set<std::filesystem::path> warned_;
};

}  // namespace

Loaded load(const Request& request) {
  const ForkGate::Pass pass;
  const Key key = key_of(request.unit);
  const std::shared_ptr<Slot> slot = MemoryCache::get().slot(key);
  const std::scoped_lock lock(slot->mutex);
  if (slot->code) return {{slot, &*slot->code}, sf::CacheOutcome::memory, {}};

  const CacheSettings settings = CacheSettings::from_environment();
  DiskCache disk(settings);
  const std::optional<std::string> stored = disk.read(key);
  const std::string object = stored ? *stored : compile(request.unit, Output::object);
  const Code& code = slot->code.emplace(object, request.imports, request.entry, request.label);
  if (!stored) disk.write(key, object);

  const bool warn =
      !disk.problem().empty() && MemoryCache::get().is_first_warning_about(settings.folder);
  return {{slot, &code},
          stored ? sf::CacheOutcome::disk : sf::CacheOutcome::miss,
          warn ? disk.problem() : ""};
}

}  // namespace sfjit::jit
