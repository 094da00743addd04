// The helpers as static libraries, which the build compiles for every instruction set and embeds.
#pragma once

#include <string>
#include <string_view>

#include "loops/target.hpp"

namespace sfjit::runtime {

struct HelperArchive {
  std::string prefix;  // of its symbols
  std::string_view bytes;
};

HelperArchive helper_archive(loops::HelperSet set);

}  // namespace sfjit::runtime
