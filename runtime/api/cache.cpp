#include "sfjit/cache.hpp"

#include "jit/disk_cache.hpp"
#include "support/float_mode.hpp"

namespace sf {
namespace {

using sfjit::jit::DiskCache;

CacheInfo visit_cache(DiskCache::Usage (DiskCache::*visit)()) {
  const sfjit::DefaultFloatMode float_mode;
  const auto settings = sfjit::jit::CacheSettings::from_environment();
  DiskCache cache(settings);
  const auto [entries, bytes] = (cache.*visit)();
  return {settings.folder, settings.enabled, entries, bytes, settings.max_bytes, cache.problem()};
}

}  // namespace

CacheInfo cache_info() { return visit_cache(&DiskCache::usage); }
CacheInfo clear_cache() { return visit_cache(&DiskCache::clear); }

}  // namespace sf
