// The NAME=VALUE arguments of the command line.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "files/sound.hpp"
#include "sfjit/kernel.hpp"

namespace sfjit::cli {

class Values {
 public:
  /// Reads the files among them. Each of `rates` is "HZ" or "NAME=HZ". What is named as a port
  /// with a scale is read as reals.
  Values(std::span<const std::string> assignments, std::span<const std::string> rates,
         std::span<const std::string> constexprs, std::span<const sf::Port> ports = {});
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;

  std::span<const sf::Argument> arguments() const { return arguments_; }
  const std::map<std::string, sf::Buffer>& buffers() const { return buffers_; }
  /// For the sounds that are saved after this launch.
  void pass_on_sounds(const sf::Signature& launch);
  files::Sound sound_of(const std::string& name) const;
  /// A buffer argument, as it goes into that file.
  files::Array to_save(const std::string& name, const std::string& path) const;

 private:
  sf::Argument parse(const std::string& name, std::string_view text);
  sf::Buffer parse_buffer(const std::string& name, std::string_view text, sf::ElementType type);
  sf::Buffer read(const std::string& name, std::string_view text, files::Reading reading);
  /// The argument that an alias stands for, or else itself.
  std::string original(const std::string& name) const;
  void set_rate(const std::string& request);

  std::map<std::string, sf::Port> scaled_;
  std::map<std::string, std::string> texts_;
  std::map<std::string, std::string> aliases_;  // the name after each one's "@"
  std::map<std::string, sf::ElementType> stated_types_;
  std::map<std::string, sf::Buffer> buffers_;
  std::vector<sf::Argument> arguments_;
  std::map<std::string, files::Sound> sounds_;  // by the original's name
};

/// "X[,Y[,Z]]", each an expression over the integer arguments. `option` names it in errors.
sf::Extent parse_extent(const std::string& option, const std::string& text);

}  // namespace sfjit::cli
