// What `sf.errstate`, `sf.backend` and `sf.accuracy` have set. It is in a context variable, and so
// belongs to one thread or one asyncio task.
#pragma once

#include "python/binding/package.hpp"

namespace sfjit::python {

struct Settings {
  sf::Policy policy;
  sf::Backend backend = sf::Backend::jit;
  int threads = 0;
  std::optional<sf::Twins> twins;
};

Settings current_settings();

/// A call guard for whatever may meet the policy, or have twins.
class UnderSettings {
 public:
  explicit UnderSettings(const Settings& settings = current_settings());

 private:
  sf::PolicyScope policy_;
  std::optional<sf::AccuracyScope> accuracy_;
};

}  // namespace sfjit::python
