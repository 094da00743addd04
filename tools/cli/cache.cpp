#include "jit/disk_cache.hpp"
#include "text/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/common/errors.hpp"

namespace sfjit::cli {

int cache_info() {
  const jit::CacheSettings settings = jit::CacheSettings::from_environment();
  jit::DiskCache cache(settings);
  const jit::DiskCache::Usage usage = cache.usage();
  fmt::print("folder   {}\nstate    {}\nentries  {}\nbytes    {}\ncap      {}\n",
             settings.folder.string(), settings.enabled ? "on" : "off", usage.entries, usage.bytes,
             settings.max_bytes);
  if (!cache.problem().empty()) fmt::print("problem  {}\n", cache.problem());
  return 0;
}

int cache_clear() {
  const jit::CacheSettings settings = jit::CacheSettings::from_environment();
  jit::DiskCache cache(settings);
  const jit::DiskCache::Usage removed = cache.clear();
  if (!cache.problem().empty()) tools::reject("{}", cache.problem());
  fmt::print("removed {} ({}) from {}\n", counted(removed.entries, "kernel"),
             counted(removed.bytes, "byte"), settings.folder.string());
  return 0;
}

}  // namespace sfjit::cli
