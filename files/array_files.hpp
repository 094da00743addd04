// Buffers in .npy, .npz, text and .wav files. An sf16 value that does not fit goes through the
// policy. An int that does not, and a malformed file, are an InputError. `name` is for messages.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "files/elements.hpp"

namespace sfjit::files {

/// The largest buffer as float64, and its header.
inline constexpr std::size_t largest_file = 8 * sf::max_buffer_size + (1 << 20);

struct Array {
  sf::Buffer buffer;
  std::optional<int> rate{};     // if it is sound, in samples a second
  std::optional<int> bits{};     // of each sample, if they are ints
  std::optional<double> step{};  // if it is written as reals: each element times this
};

sf::Buffer decode_npy(std::string_view bytes, const std::string& name,
                      Reading reading = sf::ElementType::sf16);
std::string encode_npy(const sf::Buffer& buffer, std::optional<double> step = {});

/// `member` may be empty where the archive has one array.
sf::Buffer decode_npz(std::string_view bytes, const std::string& name, const std::string& member,
                      Reading reading = sf::ElementType::sf16);

/// With a `heading`, it is the one column under that.
sf::Buffer decode_table(std::string_view bytes, const std::string& name,
                        Reading reading = sf::ElementType::sf16, const std::string& heading = {});
std::string encode_table(const sf::Buffer& buffer, char separator = ',',
                         std::optional<double> step = {});

/// Sound has the shape (frames,) or (frames, channels).
Array decode_wav(std::string_view bytes, const std::string& name,
                 Reading reading = sf::ElementType::sf16);
/// Refuses a buffer whose shape or type no sound has.
void check_sound(const sf::Buffer& buffer, const std::string& name);
/// By default at 48 kHz, and with all the bits of its type.
std::string encode_wav(const Array& sound, const std::string& name);

// These pick the format by the file's extension.
bool names_an_array(const std::string& path);
/// "x.npz:name" is one array of an archive, and "x.csv:name" one column of a table.
Array read_array(const std::string& path, Reading reading = sf::ElementType::sf16);
/// Refuses what `write_array` would, and touches nothing.
void check_array_writable(const std::filesystem::path& path, const sf::Buffer& buffer);
void write_array(const std::filesystem::path& path, const Array& array);

}  // namespace sfjit::files
