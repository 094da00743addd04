// The module `sfjit._files`. It is apart from `_core`, so that only a program that reads or writes
// files loads libsndfile and libzip.
#include "files/sound.hpp"
#include "python/binding/settings.hpp"

PYBIND11_MODULE(_files, files) {
  using namespace sfjit;
  using namespace sfjit::python;
  using Guard = py::call_guard<UnderSettings, WithoutGil>;
  translate_exceptions();
  files.def(
      "read",
      [](const std::string& path, sf::ElementType type) {
        const files::Array array = files::read_array(path, type);
        return std::pair(array.buffer, files::Sound(array));
      },
      Guard());
  files.def("write",
            [](const std::string& path, const sf::Buffer& buffer, const files::Sound& sound) {
              // Launches in other threads change a sound, and hold the GIL to do so.
              const files::Array array = sound.to_save(buffer, path, "rate=HZ");
              const UnderSettings settings;
              const WithoutGil released;
              files::write_array(path, array);
            });
}
