// The module `sfjit._files`. It is apart from `_core`, so that only a program that reads or writes
// files loads libsndfile and libzip.
#include "python/binding/settings.hpp"
#include "tools/common/array_files.hpp"

PYBIND11_MODULE(_files, files) {
  using namespace sfjit;
  using namespace sfjit::python;
  using Guard = py::call_guard<UnderSettings, WithoutGil>;
  translate_exceptions();
  files.def(
      "read",
      [](const std::string& path, sf::ElementType type) {
        const auto [buffer, rate] = tools::read_array(path, type);
        return std::pair(buffer, rate);
      },
      Guard());
  files.def(
      "write",
      [](const std::string& path, const sf::Buffer& buffer, const std::set<std::int64_t>& rates) {
        std::set<int> checked;
        for (const std::int64_t rate : rates) checked.insert(tools::checked_rate(rate));
        tools::write_array(path, {buffer, tools::common_rate(path, checked, "rate=HZ")});
      },
      Guard());
}
