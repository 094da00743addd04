// The NAME=VALUE arguments of the command line.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "sfjit/kernel.hpp"
#include "tools/common/array_files.hpp"

namespace sfjit::cli {

class Values {
 public:
  /// Reads the files among them.
  Values(std::span<const std::string> assignments, tools::ArrayFiles& files);
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;

  std::span<const sf::Argument> arguments() const { return arguments_; }
  const std::map<std::string, sf::Buffer>& buffers() const { return buffers_; }

 private:
  sf::Argument parse(const std::string& name, std::string_view text, tools::ArrayFiles& files);
  void resolve_alias(const std::string& name);

  std::map<std::string, std::string> texts_;
  std::map<std::string, sf::Buffer> buffers_;
  std::vector<sf::Argument> arguments_;
};

/// "X[,Y[,Z]]", each an expression over the integer arguments. `option` names it in errors.
sf::Extent parse_extent(const std::string& option, const std::string& text);

}  // namespace sfjit::cli
