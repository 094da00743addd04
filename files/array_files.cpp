#include "files/array_files.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <map>

#include "files/errors.hpp"
#include "files/whole_files.hpp"

namespace sfjit::files {
namespace {

namespace fs = std::filesystem;

enum class Format { npy, npz, commas, tabs, wav };

std::optional<Format> format_of(const fs::path& path) {
  const std::map<std::string, Format> formats{{".npy", Format::npy},    {".npz", Format::npz},
                                              {".csv", Format::commas}, {".txt", Format::commas},
                                              {".tsv", Format::tabs},   {".wav", Format::wav}};
  const auto found = formats.find(boost::to_lower_copy(path.extension().string()));
  return found == formats.end() ? std::nullopt : std::optional(found->second);
}

Format known_format(const fs::path& path) {
  if (const auto format = format_of(path)) return *format;
  reject("{}: a buffer's file ends in .npy, .npz, .csv, .tsv, .txt or .wav", path.string());
}

Format writable_format(const fs::path& path) {
  const Format format = known_format(path);
  if (format == Format::npz)
    reject("cannot write {}: archives are only read; save each buffer as .npy", path.string());
  return format;
}

/// The file, and the array or the column that is named after it.
std::pair<std::string, std::string> split_member(const std::string& path) {
  for (std::size_t at = path.find(':'); at != std::string::npos; at = path.find(':', at + 1)) {
    const auto format = format_of(path.substr(0, at));
    if (format && format != Format::npy && format != Format::wav)
      return {path.substr(0, at), path.substr(at + 1)};
  }
  return {path, ""};
}

}  // namespace

bool names_an_array(const std::string& path) {
  return format_of(split_member(path).first).has_value();
}

Array read_array(const std::string& path, Reading reading) {
  const auto [file, member] = split_member(path);
  const Format format = known_format(file);
  std::error_code unknown_size;
  const bool oversized = fs::file_size(file, unknown_size) > largest_file && !unknown_size;
  const std::string bytes = oversized ? "" : read_input(file, largest_file);
  if (oversized || bytes.size() > largest_file)
    reject("{}: the file is too large for a buffer of 2^28 elements", file);
  switch (format) {
    case Format::npy: return {decode_npy(bytes, file, reading)};
    case Format::npz: return {decode_npz(bytes, file, member, reading)};
    case Format::wav: return decode_wav(bytes, file, reading);
    default: return {decode_table(bytes, file, reading, member)};
  }
}

void check_array_writable(const fs::path& path, const sf::Buffer& buffer) {
  if (writable_format(path) == Format::wav) check_sound(buffer, path.string());
  check_writable(path);
}

void write_array(const fs::path& path, const Array& array) {
  array.buffer.check_host_access();
  const Format format = writable_format(path);
  replace_file(path,
               format == Format::npy ? encode_npy(array.buffer, array.step)
               : format == Format::wav
                   ? encode_wav(array, path.string())
                   : encode_table(array.buffer, format == Format::tabs ? '\t' : ',', array.step));
}

}  // namespace sfjit::files
