// Buffers and sf16 scalars as values of the language.
#pragma once

#include <span>

#include "files/sound.hpp"
#include "lang/context.hpp"
#include "sfjit/device.hpp"

namespace sfjit::repl {

struct BufferObject final : lang::Object {
  explicit BufferObject(sf::Buffer buffer,
                        std::shared_ptr<files::Sound> sound = std::make_shared<files::Sound>())
      : buffer(std::move(buffer)), sound(std::move(sound)) {}
  std::string type_name() const override { return "buffer"; }
  std::string repr(lang::Context& context) const override;
  lang::Value attribute(lang::Context& context, const std::string& name) override;
  std::vector<std::string> attribute_names() const override;
  lang::Value item(lang::Context& context, const lang::Value& index) override;
  void set_item(lang::Context& context, const lang::Value& index,
                const lang::Value& value) override;
  std::optional<std::int64_t> length() const override {
    return buffer.shape().empty() ? 0 : buffer.shape()[0];
  }

  const sf::Buffer buffer;
  const std::shared_ptr<files::Sound> sound;  // shared with its views
};

const BufferObject& buffer_of(lang::Context& context, const lang::Value& value);

/// A number, a buffer or nested lists: ints, or sf16 that is quantized or taken as codes.
sf::Buffer upload(lang::Context& context, const lang::Value& values, sf::ElementType type,
                  bool as_codes = false);

}  // namespace sfjit::repl
