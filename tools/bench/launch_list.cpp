#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/bench/suites.hpp"
#include "tools/bench/workloads.hpp"

namespace sfjit::bench {

void list_launches() {
  std::vector<Workload> all = workloads();
  std::ranges::transform(harder_products(), std::back_inserter(all), &Variant::workload);

  for (const Workload& workload : all) {
    using Kind = sf::Signature::Parameter::Kind;
    const sf::Signature signature = Bench(workload).trace().signature();
    nlohmann::json launch{
        {"name", workload.name}, {"kernel", signature.name}, {"integers", workload.integers}};
    if (const auto& block = signature.block) launch["block"] = {block->x, block->y, block->z};
    for (const sf::Signature::Parameter& parameter : signature.parameters) {
      if (parameter.kind != Kind::integer)
        launch[parameter.kind == Kind::buffer ? "buffers" : "scalars"].push_back(parameter.name);
    }
    fmt::print("{}\n", launch.dump());
  }
}

}  // namespace sfjit::bench
