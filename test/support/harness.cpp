#include "test/support/harness.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "files/whole_files.hpp"

namespace test {

using sfjit::tools::shell_word;

std::string error_of(const std::function<void()>& body) {
  try {
    body();
  } catch (const sf::Error& error) {
    return fmt::format("{}: {}", error.type(), error.what());
  } catch (const std::exception& error) {
    return error.what();
  }
  return "no error";
}

sf::Kernel kernel(const std::string& parameters, const std::string& body) {
  const std::string source = fmt::format("@sf.jit\ndef f({}):\n    {}\n", parameters,
                                         boost::replace_all_copy(body, "\n", "\n    "));
  return sf::Module::from_source(
             source + "import math\nfrom fractions import Fraction\nfrom decimal import Decimal\n",
             "test.sfk")
      .kernel();
}

sf::Buffer codes(const Codes& values) { return sf::Device().upload_codes(values); }
sf::Buffer ints(const Ints& values, sf::ElementType type) {
  return sf::Device().upload_ints(values, type);
}

sf::Buffer zeros(std::int64_t size) { return sf::Device().alloc({size}); }

std::optional<sf::Fault> fault_of(const std::function<void()>& launch) {
  try {
    launch();
  } catch (const sf::DeviceError& error) {
    return error.fault();
  }
  return std::nullopt;
}

Warnings::Warnings()
    : outer_(sf::set_warning_handler(
          [this](const std::string& message) { messages.push_back(message); })) {}
Warnings::~Warnings() { sf::set_warning_handler(std::move(outer_)); }

std::string build_folder() {
  if (const char* const given = std::getenv("SFJIT_BUILD")) return given;
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path().string();
}

void Workspace::write(const std::string& name, std::string_view bytes) const {
  sfjit::files::replace_file(folder / name, bytes);
}
std::string Workspace::read(const std::string& name) const {
  return sfjit::files::read_input(folder / name, 1 << 28);
}

sfjit::tools::Finished Workspace::run(const std::string& command) const {
  return sfjit::tools::shell(
      fmt::format("exec 2>&1; cd {} && export PATH={}/bin:$PATH SFJIT_CACHE_DIR=cache && {}",
                  shell_word(folder.path().string()), shell_word(build_folder()), command));
}

}  // namespace test
