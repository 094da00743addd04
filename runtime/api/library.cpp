#include "sfjit/library.hpp"

#include "files/new_file.hpp"
#include "jit/jit.hpp"
#include "runtime/library/names.hpp"
#include "support/place.hpp"

namespace sf {

using namespace sfjit;

void CodeOptions::check() const {
  if (!name.empty()) runtime::check_function_name(name);
  if (!target.empty()) jit::cross_target(target);
  if (ram && *ram < 0) refuse("a limit on RAM cannot be negative, as {} is", *ram);
}

std::string to_string(const Footprint& footprint) {
  return fmt::format("{} bytes of flash and {} of RAM (state {}, scratch {}, stack {})",
                     footprint.flash, footprint.ram(), footprint.state, footprint.scratch,
                     footprint.stack);
}

void Library::save(const std::filesystem::path& folder) const {
  runtime::check_function_name(name);
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) throw WriteError(folder, error);
  // A header must never stand beside another's library, so both are written before either is put in
  // place.
  NewFile header_file(folder / (name + ".h")), archive_file(folder / ("lib" + name + ".a"));
  header_file.write(header);
  archive_file.write(archive);
  header_file.close();
  archive_file.commit();
  header_file.commit();
}

}  // namespace sf
