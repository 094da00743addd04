// Buffers in .npy, text and .wav files. A value that does not fit goes through the policy, and a
// malformed file is an InputError. `name` is the file's, for messages.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "sfjit/device.hpp"

namespace sfjit::tools {

sf::Buffer decode_npy(std::string_view bytes, const std::string& name);
std::string encode_npy(const sf::Buffer& buffer);

sf::Buffer decode_table(std::string_view bytes, const std::string& name);
std::string encode_table(const sf::Buffer& buffer);

struct Sound {
  sf::Buffer samples;  // (frames,) or (frames, channels)
  int rate;
};

Sound decode_wav(std::string_view bytes, const std::string& name);
std::string encode_wav(const Sound& sound, const std::string& name);

/// Picks the format by the file's extension.
class ArrayFiles {
 public:
  static bool has_known_extension(const std::filesystem::path& path);
  /// Refuses what `write` would, and touches nothing.
  static void check_writable(const std::filesystem::path& path, const sf::Buffer& buffer);

  sf::Buffer read(const std::filesystem::path& path);
  /// A .wav file gets the sample rate of the last one read, or 48 kHz.
  void write(const std::filesystem::path& path, const sf::Buffer& buffer) const;

 private:
  int sample_rate_ = 48000;
};

}  // namespace sfjit::tools
