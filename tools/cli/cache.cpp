#include "sfjit/cache.hpp"
#include "files/errors.hpp"
#include "files/text.hpp"
#include "tools/cli/commands.hpp"

namespace sfjit::cli {

int cache_info() {
  const sf::CacheInfo cache = sf::cache_info();
  fmt::print("folder   {}\nstate    {}\nentries  {}\nbytes    {}\ncap      {}\n",
             cache.folder.string(), cache.enabled ? "on" : "off", cache.entries, cache.bytes,
             cache.max_bytes);
  if (!cache.problem.empty()) fmt::print("problem  {}\n", cache.problem);
  return 0;
}

int cache_clear() {
  const sf::CacheInfo removed = sf::clear_cache();
  if (!removed.problem.empty()) files::reject("{}", removed.problem);
  fmt::print("removed {} ({}) from {}\n", counted(removed.entries, "kernel"),
             counted(removed.bytes, "byte"), removed.folder.string());
  return 0;
}

}  // namespace sfjit::cli
