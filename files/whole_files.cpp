#include "files/whole_files.hpp"

#include <csignal>

#include "files/errors.hpp"
#include "files/new_file.hpp"
#include "files/text.hpp"

namespace sfjit::files {
namespace {

namespace fs = std::filesystem;

template <class Action>
auto naming_the_file(Action action) {
  try {
    return action();
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

template <class Action>
void writing(Action action) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error like any other
  naming_the_file(action);
}

}  // namespace

std::string read_input(const fs::path& path, std::size_t max_bytes) {
  return naming_the_file([&] { return read_file(path, max_bytes); });
}

std::string read_start(const std::filesystem::path& path, std::size_t bytes) {
  try {
    return read_file(path, bytes - 1);
  } catch (const std::system_error&) {
    return {};
  }
}

void check_writable(const fs::path& path) {
  naming_the_file([&] { const NewFile trial(path); });
}

void replace_file(const fs::path& path, std::string_view bytes) {
  writing([&] {
    NewFile file(path);
    file.write(bytes);
    file.commit();
  });
}

void save_library(const sf::Library& library, const fs::path& folder) {
  writing([&] { library.save(folder); });
}

}  // namespace sfjit::files
