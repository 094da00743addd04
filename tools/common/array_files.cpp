#include "tools/common/array_files.hpp"

#include <algorithm>
#include <cctype>

#include "support/limits.hpp"
#include "tools/common/errors.hpp"
#include "tools/common/files.hpp"

namespace sfjit::tools {
namespace {

enum class Format { unknown, npy, table, wav };

// The largest buffer as float64, and its header.
constexpr std::size_t largest_file = 8 * limits::buffer_elements + (1 << 20);

Format format_of(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (extension == ".npy") return Format::npy;
  if (extension == ".wav") return Format::wav;
  return extension == ".csv" || extension == ".tsv" || extension == ".txt" ? Format::table
                                                                           : Format::unknown;
}

Format known_format(const std::filesystem::path& path) {
  const Format format = format_of(path);
  if (format == Format::unknown)
    reject("{}: a buffer's file ends in .npy, .csv, .tsv, .txt or .wav", path.string());
  return format;
}

}  // namespace

bool ArrayFiles::has_known_extension(const std::filesystem::path& path) {
  return format_of(path) != Format::unknown;
}

void ArrayFiles::check_writable(const std::filesystem::path& path, const sf::Buffer& buffer) {
  if (known_format(path) == Format::wav && buffer.shape().size() > 1) {
    encode_wav({buffer.slice(0, 0), 1}, path.string());  // whether its shape can be sound
  }
  tools::check_writable(path);
}

sf::Buffer ArrayFiles::read(const std::filesystem::path& path) {
  const Format format = known_format(path);
  std::error_code unknown_size;
  const bool oversized =
      std::filesystem::file_size(path, unknown_size) > largest_file && !unknown_size;
  const std::string bytes = oversized ? "" : read_input(path, largest_file);
  if (oversized || bytes.size() > largest_file)
    reject("{}: the file is too large for a buffer of 2^28 elements", path.string());
  if (format == Format::npy) return decode_npy(bytes, path.string());
  if (format == Format::table) return decode_table(bytes, path.string());
  const Sound sound = decode_wav(bytes, path.string());
  sample_rate_ = sound.rate;
  return sound.samples;
}

void ArrayFiles::write(const std::filesystem::path& path, const sf::Buffer& buffer) const {
  const Format format = known_format(path);
  std::string bytes = format == Format::npy     ? encode_npy(buffer)
                      : format == Format::table ? encode_table(buffer)
                                                : encode_wav({buffer, sample_rate_}, path.string());
  if (path.extension() == ".tsv") std::ranges::replace(bytes, ',', '\t');
  replace_file(path, bytes);
}

}  // namespace sfjit::tools
