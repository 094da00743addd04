// The memory cache, in front of the disk cache and the compiler.
#include <chrono>
#include <map>
#include <set>
#include <thread>

#include "jit/build_id.hpp"
#include "jit/compile_job.hpp"
#include "jit/disk_cache.hpp"
#include "jit/hash.hpp"
#include "jit/jit.hpp"
#include "support/fork_gate.hpp"

namespace sfjit::jit {
namespace {

class MemoryCache {
 public:
  /// The unit's code. If there is none, the calling job must load it, and others wait for that.
  std::shared_ptr<const Code> find_or_claim(const Key& key) {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      safe_point();
      const ShortLock lock(mutex_);
      sweep();
      Entry& entry = entries_[key];
      if (auto code = entry.code.lock()) return code;
      if (entry.is_loading()) continue;
      entry.loader = current_job();
      return nullptr;
    }
  }

  std::shared_ptr<const Code> find(const Key& key) {
    const ShortLock lock(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : found->second.code.lock();
  }

  void insert(const Key& key, const std::shared_ptr<const Code>& code) {
    const ShortLock lock(mutex_);
    entries_[key] = {code, {}};
  }

  bool is_first_warning_about(const std::filesystem::path& folder) {
    const ShortLock lock(mutex_);
    return warned_.insert(folder).second;
  }

 private:
  struct Entry {
    std::weak_ptr<const Code> code;
    std::weak_ptr<const CompileJob> loader;

    bool is_loading() const {
      const auto job = loader.lock();
      return job && is_under_way(*job);
    }
  };

  void sweep() {
    if (entries_.size() < next_sweep_) return;
    std::erase_if(entries_, [](const auto& entry) {
      return entry.second.code.expired() && entry.second.loader.expired();
    });
    next_sweep_ = 2 * entries_.size() + 16;
  }

  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  std::size_t next_sweep_ = 0;
  std::set<std::filesystem::path> warned_;
};

std::string_view bytes_of(const Key& key) {
  return {reinterpret_cast<const char*>(key.data()), key.size()};
}

MemoryCache& memory_cache() {
  static MemoryCache memory;
  return memory;
}

std::shared_ptr<const Code> link(const Key& key, std::string_view object, const Request& request) {
  auto code = std::make_shared<const Code>(object, request.imports, request.entry, request.label);
  memory_cache().insert(key, code);
  return code;
}

}  // namespace

Loaded load(const Request& request) {
  MemoryCache& memory = memory_cache();
  const Key key = key_of(request.unit);
  if (auto code = memory.find_or_claim(key)) return {std::move(code), sf::CacheOutcome::memory, {}};

  const CacheSettings settings = CacheSettings::from_environment();
  DiskCache disk(settings);
  const std::optional<std::string> stored = disk.read(key);
  const std::string object = stored ? *stored : compile(request.unit, Output::object);
  auto code = link(key, object, request);
  if (!stored) disk.write(key, object);

  const bool warn = !disk.problem().empty() && memory.is_first_warning_about(settings.folder);
  return {std::move(code), stored ? sf::CacheOutcome::disk : sf::CacheOutcome::miss,
          warn ? disk.problem() : ""};
}

std::optional<Shortcut> Shortcut::from(std::span<const std::string_view> origin,
                                       const Unit& blank) {
  const Key rest = key_of(blank);
  std::vector parts{build_id(), bytes_of(rest)};
  if (parts[0].empty()) return std::nullopt;
  parts.insert(parts.end(), origin.begin(), origin.end());
  return Shortcut{hash(parts)};
}

// Its entry holds the unit's key, and then the note.
void Shortcut::leave(const Unit& unit, std::string_view note) const {
  DiskCache(CacheSettings::from_environment())
      .write(key, std::string(bytes_of(key_of(unit))).append(note));
}

std::optional<std::pair<Loaded, std::string>> Shortcut::follow(const Request& request) const {
  DiskCache disk(CacheSettings::from_environment());
  const std::optional<std::string> entry = disk.read(key);
  Key target;
  if (!entry || entry->size() < target.size()) return std::nullopt;
  std::copy_n(entry->begin(), target.size(), target.begin());
  Loaded loaded{memory_cache().find(target), sf::CacheOutcome::memory, {}};
  if (!loaded.code) {
    const std::optional<std::string> object = disk.read(target);
    if (!object) return std::nullopt;
    loaded = {link(target, *object, request), sf::CacheOutcome::disk, {}};
  }
  return std::pair(loaded, entry->substr(target.size()));
}

}  // namespace sfjit::jit
