// NumPy's .npz format, a ZIP archive of .npy files, through libzip.
#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "files/array_files.hpp"
#include "files/errors.hpp"

namespace sfjit::files {
namespace {

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

Archive open_archive(std::string_view bytes, const std::string& name) {
  zip_error_t error;
  zip_error_init(&error);
  const std::shared_ptr<zip_error_t> until_the_end(&error, zip_error_fini);
  zip_source_t* const source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  Archive archive(source ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr, zip_discard);
  if (archive) return archive;
  zip_source_free(source);
  reject("{}: this is no .npz file that can be read: {}", name, zip_error_strerror(&error));
}

/// Their names in order, and the entry of each: the last, as `numpy.load` has it.
struct Arrays {
  std::vector<std::string> names;
  std::map<std::string, std::size_t> entries;
};

Arrays arrays_in(zip_t* archive) {
  Arrays arrays;
  for (zip_int64_t at = 0; at < zip_get_num_entries(archive, 0); ++at) {
    const char* const stored = zip_get_name(archive, at, 0);
    std::string name = stored ? stored : "";
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    if (arrays.entries.insert_or_assign(name, at).second) arrays.names.push_back(name);
  }
  return arrays;
}

/// In pieces, since the size that an archive states may be false.
std::string unpack(zip_t* archive, std::size_t index, const std::string& name) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive, index, 0),
                                                               zip_fclose);
  if (!file) reject("{}: {}", name, zip_strerror(archive));
  std::string bytes;
  std::array<char, 1 << 16> piece{};
  while (const zip_int64_t size = zip_fread(file.get(), piece.data(), piece.size())) {
    if (size < 0) reject("{}: the archive is damaged: {}", name, zip_file_strerror(file.get()));
    if (bytes.size() > largest_file)
      reject("{}: the array is too large for a buffer of 2^28 elements", name);
    bytes.append(piece.data(), size);
  }
  return bytes;
}

}  // namespace

sf::Buffer decode_npz(std::string_view bytes, const std::string& name, const std::string& member,
                      Reading reading) {
  const Archive archive = open_archive(bytes, name);
  const auto [names, entries] = arrays_in(archive.get());
  if (names.empty()) reject("{}: the archive has no arrays", name);
  if (member.empty() && names.size() > 1)
    reject("{0}: choose one of {1}, as in {0}:{2}", name, fmt::join(names, ", "), names[0]);
  const auto found = member.empty() ? names.begin() : std::ranges::find(names, member);
  if (found == names.end())
    reject("{} has no array '{}', only {}", name, member, fmt::join(names, ", "));
  const std::string whole_name = fmt::format("{}:{}", name, *found);
  return decode_npy(unpack(archive.get(), entries.at(*found), whole_name), whole_name, reading);
}

}  // namespace sfjit::files
