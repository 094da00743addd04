#include "tools/cli/stream.hpp"

#include <fmt/format.h>

#include "files/buffers.hpp"
#include "files/errors.hpp"

namespace sfjit::cli {
namespace {

using files::reject;

/// As much of `from` as there is room for, between flat positions.
void copy(const sf::Buffer& from, std::int64_t first, const sf::Buffer& to, std::int64_t start) {
  const int bytes = size_in_bytes(to.element_type());
  std::copy_n(static_cast<const char*>(from.address()) + first * bytes,
              std::min(from.size() - first, to.size() - start) * bytes,
              static_cast<char*>(to.address()) + start * bytes);
}

}  // namespace

Stream::Stream(const PipelineJob& job) : job_(job) {
  const std::vector<sf::Port>& ports = job.pipeline.inputs();
  for (const sf::Port& port : ports) {
    const std::int64_t calls = calls_in(port, job.input(port));
    if (&port != ports.data() && calls != calls_)
      reject("'{}' is enough for {} calls, and '{}' for {}", ports[0].name, calls_, port.name,
             calls);
    calls_ = calls;
  }
  for (const sf::Port& port : job.pipeline.outputs())
    outputs_.push_back(files::new_buffer({calls_ * port.size}, port.type));
}

std::int64_t Stream::calls_in(const sf::Port& port, const sf::Buffer& given) {
  const sf::Shape &shape = given.shape(), &block = port.shape;
  if (shape == block || (shape.size() == 1 && given.size() == port.size)) return 1;
  const auto ends_in = [&](auto first) {
    return std::equal(shape.begin() + 1, shape.end(), first, block.end());
  };
  if (given.size() > 0 && !shape.empty()) {
    if (ends_in(block.begin())) {
      is_stacked_ = true;
      return shape[0];
    }
    // A table's one column is a signal too.
    const bool is_column = block.size() == 1 && given.size() == shape[0];
    if (port.size > 0 && !block.empty() && (is_column || ends_in(block.begin() + 1)))
      return sf::cdiv(shape[0], block[0]);
  }
  reject("the input '{}' takes blocks of shape ({}), and this has the shape ({})", port.name,
         fmt::join(block, ", "), fmt::join(shape, ", "));
}

std::vector<sf::Buffer> Stream::inputs(std::int64_t call) const {
  std::vector<sf::Buffer> blocks;
  for (const sf::Port& port : job_.pipeline.inputs())
    copy(job_.input(port), call * port.size,
         blocks.emplace_back(sf::Device().alloc(port.shape, port.type)), 0);
  return blocks;
}

void Stream::keep(std::int64_t call, std::span<const sf::Buffer> outputs) const {
  for (std::size_t port = 0; port < outputs.size(); ++port)
    copy(outputs[port], 0, outputs_[port], call * outputs[port].size());
}

sf::Buffer Stream::output(std::size_t port, std::int64_t calls) const {
  sf::Shape shape = job_.pipeline.outputs()[port].shape;
  if (is_stacked_ || shape.empty()) {
    shape.insert(shape.begin(), calls);
    return outputs_[port].view(0, shape);
  }
  const std::int64_t block = shape[0];
  std::int64_t given = 0;
  for (const sf::Port& input : job_.pipeline.inputs()) {
    if (input.size > 0 && !input.shape.empty() && input.shape[0] == block)
      given = std::max(given, job_.input(input).size() / (input.size / block));
  }
  shape[0] = given > 0 ? std::min(given, calls * block) : calls * block;
  return outputs_[port].view(0, shape);
}

files::Sound Stream::sound_of(std::size_t port) const {
  std::vector<std::pair<files::Sound, sf::Buffer>> sounds;
  for (const sf::Buffer& block : inputs(0))
    sounds.emplace_back(job_.values.sound_of(job_.pipeline.inputs()[sounds.size()].name), block);
  return files::Sound::of_output(sounds,
                                 outputs_[port].view(0, job_.pipeline.outputs()[port].shape));
}

}  // namespace sfjit::cli
