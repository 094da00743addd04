// The module `sfjit._files`. It is apart from `_core`, so that only a program that reads or writes
// files loads libsndfile and libzip.
#include "python/binding/settings.hpp"
#include "tools/common/sound.hpp"

PYBIND11_MODULE(_files, files) {
  using namespace sfjit;
  using namespace sfjit::python;
  using Guard = py::call_guard<UnderSettings, WithoutGil>;
  translate_exceptions();
  files.def(
      "read",
      [](const std::string& path, sf::ElementType type) {
        const tools::Array array = tools::read_array(path, type);
        return std::pair(array.buffer, tools::Sound(array));
      },
      Guard());
  files.def("write",
            [](const std::string& path, const sf::Buffer& buffer, const tools::Sound& sound) {
              // Launches in other threads change a sound, and hold the GIL to do so.
              const tools::Array array = sound.to_save(buffer, path, "rate=HZ");
              const UnderSettings settings;
              const WithoutGil released;
              tools::write_array(path, array);
            });
}
