#include "tools/cli/values.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "files/buffers.hpp"
#include "files/elements.hpp"
#include "files/errors.hpp"
#include "files/text.hpp"
#include "sfjit/errors.hpp"

namespace sfjit::cli {
namespace {

using files::reject;

std::vector<std::string> split(std::string_view text, const char* marks) {
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(marks));
  return parts;
}

/// "zeros:RxC" or "random:N[:SEED]".
sf::Buffer generated(const std::string& name, std::string_view text, sf::ElementType type) {
  const std::vector<std::string> parts = split(text, ":");
  const bool is_random = parts[0] == "random";
  const auto count = [&](const std::string& digits) {
    const auto value = parse_integer(digits);
    if (!value || *value < 0 || parts.size() > (is_random ? 3 : 2)) {
      reject("{}={} should be zeros:N, zeros:RxC or random:N[:SEED]", name, text);
    }
    return *value;
  };
  sf::Shape shape;
  for (const std::string& size : split(parts[1], "x")) shape.push_back(count(size));
  if (!is_random) return files::new_buffer(shape, type);
  const std::int64_t seed = parts.size() > 2 ? count(parts[2]) : 0;
  return type == sf::ElementType::sf16 ? files::random_buffer(shape, seed)
                                       : files::random_ints(shape, seed, type);
}

sf::Buffer listed(const std::string& name, std::string_view text, files::Reading reading) {
  if (!text.ends_with(']'))
    reject("{}={} has no closing ']'; put a list with spaces in quotes", name, text);
  std::vector<std::string> items = split(text.substr(1, text.size() - 2), ",");
  if (trim(items.back()).empty()) items.pop_back();
  std::vector<std::int64_t> elements;
  files::Converter converter(reading);
  for (const std::string& item : items) {
    const auto element = converter.from_text(trim(item));
    if (!element)
      reject("{}: the item '{}' at index {} is {}", name, trim(item), elements.size(),
             converter.refusal());
    elements.push_back(*element);
  }
  converter.apply_policy(name);
  return sf::Device().upload_ints(elements, reading.type);
}

/// A constexpr that is no number is a string, which needs quotes only if it looks like one.
sf::Argument constant(std::string_view text) {
  if (text == "True" || text == "False") return text == "True";
  const bool is_quoted =
      text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.ends_with(text[0]);
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

sf::Scalar coded(const std::string& name, std::string_view text) {
  const auto code = parse_integer(text.substr(text.find(':') + 1));
  if (!code) reject("{}={} needs an integer after 'code:'", name, text);
  try {
    return sf::Scalar::from_code(*code);
  } catch (const sf::OverflowError& error) {
    throw sf::OverflowError(fmt::format("the argument {}={}: {}", name, text, error.what()));
  }
}

/// An error in an expression of the command line is a wrong command line.
template <class Body>
auto as_option(Body body) {
  try {
    return body();
  } catch (const sf::CompileError& error) {
    throw files::InputError(error.what());
  }
}

}  // namespace

Values::Values(std::span<const std::string> assignments, std::span<const std::string> rates,
               std::span<const std::string> constexprs, std::span<const sf::Port> ports) {
  for (const sf::Port& port : ports) {
    if (port.scale) scaled_[port.name] = port;
  }
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    const std::string name = assignment.substr(0, equals);
    if (!texts_.emplace(name, assignment.substr(equals + 1)).second)
      reject("the argument '{}' is given twice", name);
  }
  for (const auto& [name, text] : texts_) {
    const bool is_word = std::ranges::count(constexprs, name) > 0 && !parse_float(trim(text));
    arguments_.push_back(sf::arg(name, is_word ? constant(trim(text)) : parse(name, trim(text))));
  }
  for (const auto& [name, target] : aliases_) {
    const sf::Buffer& buffer = buffers_.at(name) = buffers_.at(original(name));
    if (!stated_types_.contains(name) || stated_types_.at(name) == buffer.element_type()) continue;
    throw sf::LaunchError(fmt::format(
        "the arguments '{}' and '{}' overlap, and have the different types {} and {}", name, target,
        to_string(stated_types_.at(name)), to_string(buffer.element_type())));
  }
  for (const std::string& request : rates) set_rate(request);
}

sf::Argument Values::parse(const std::string& name, std::string_view text) {
  if (const auto integer = parse_integer(text)) return *integer;
  if (const auto value = files::parse_value(text)) {
    if (text.find_first_not_of("+-0123456789") == std::string_view::npos)
      reject("{}={} does not fit into a 64-bit integer", name, text);
    return *value;
  }
  if (text.starts_with("code:")) return coded(name, text);
  const std::size_t colon = text.find(':');
  const auto ints = files::int_type_named(text.substr(0, colon));
  if (ints) {
    stated_types_[name] = *ints;
    text.remove_prefix(colon + 1);
  }
  return buffers_[name] = parse_buffer(name, text, ints.value_or(sf::ElementType::sf16));
}

sf::Buffer Values::parse_buffer(const std::string& name, std::string_view text,
                                sf::ElementType type) {
  if (text.starts_with('@')) {
    aliases_[name] = text.substr(1);
    return {};
  }
  if (text.starts_with("zeros:") || text.starts_with("random:")) return generated(name, text, type);
  const auto port = scaled_.find(name);
  if (port == scaled_.end()) return read(name, text, type);
  return files::quantize(read(name, text, files::Reading::reals()), port->second);
}

sf::Buffer Values::read(const std::string& name, std::string_view text, files::Reading reading) {
  if (text.starts_with('[')) return listed(name, text, reading);
  if (!files::names_an_array(std::string(text))) {
    reject(
        "{}={} is no value; give a number, code:K, [V, ...], zeros:N, random:N, @NAME, or a .npy, "
        ".npz, .csv, .txt or .wav file. A buffer of ints starts with int16:, int32: or int64:",
        name, texts_.at(name));
  }
  const files::Array array = files::read_array(std::string(text), reading);
  sounds_[name] = files::Sound(array);
  return array.buffer;
}

std::string Values::original(const std::string& name) const {
  std::string target = name;
  for (std::size_t steps = 0; aliases_.contains(target); ++steps) {
    target = aliases_.at(target);
    if (!buffers_.contains(target) || steps == texts_.size())
      reject("{}={} names no buffer argument", name, texts_.at(name));
  }
  return target;
}

void Values::set_rate(const std::string& request) {
  const std::size_t equals = request.find('=');
  const auto number = parse_integer(request.substr(equals + 1));
  if (!number) reject("--rate {} should be HZ or NAME=HZ, as in 44100", request);
  const int rate = files::checked_rate(*number);
  if (equals == std::string::npos) {
    for (const auto& [name, buffer] : buffers_) sounds_[name].rate = rate;
    return;
  }
  const std::string name = request.substr(0, equals);
  if (!buffers_.contains(name)) reject("--rate {}: '{}' is no buffer argument", request, name);
  sounds_[original(name)].rate = rate;
}

void Values::pass_on_sounds(const sf::Signature& launch) {
  files::Sound::pass_on(
      launch, [&](const std::string& name) -> files::Sound& { return sounds_[original(name)]; });
}

files::Sound Values::sound_of(const std::string& name) const {
  const auto found = sounds_.find(original(name));
  return found == sounds_.end() ? files::Sound() : found->second;
}

files::Array Values::to_save(const std::string& name, const std::string& path) const {
  return sound_of(name).to_save(buffers_.at(name), path, fmt::format("--rate {}=HZ", name));
}

sf::Extent parse_extent(const std::string& option, const std::string& text) {
  const auto size = as_option([&] { return sf::parse_extent(text, option); });
  return [size](const sf::Config& integers) { return as_option([&] { return size(integers); }); };
}

}  // namespace sfjit::cli
