// The memory cache, in front of the disk cache and the compiler.
#include <chrono>
#include <map>
#include <set>
#include <thread>

#include "jit/compile_job.hpp"
#include "jit/disk_cache.hpp"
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

}  // namespace

Loaded load(const Request& request) {
  static MemoryCache memory;
  const Key key = key_of(request.unit);
  if (auto code = memory.find_or_claim(key)) return {std::move(code), sf::CacheOutcome::memory, {}};

  const CacheSettings settings = CacheSettings::from_environment();
  DiskCache disk(settings);
  const std::optional<std::string> stored = disk.read(key);
  const std::string object = stored ? *stored : compile(request.unit, Output::object);
  auto code = std::make_shared<const Code>(object, request.imports, request.entry, request.label);
  memory.insert(key, code);
  if (!stored) disk.write(key, object);

  const bool warn = !disk.problem().empty() && memory.is_first_warning_about(settings.folder);
  return {std::move(code), stored ? sf::CacheOutcome::disk : sf::CacheOutcome::miss,
          warn ? disk.problem() : ""};
}

}  // namespace sfjit::jit
