// 16-bit PCM sound, whose samples are codes, through libsndfile.
#include <fmt/format.h>
#include <sndfile.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "runtime/launch/policy.hpp"
#include "text/text.hpp"
#include "tools/common/array_files.hpp"
#include "tools/common/errors.hpp"

namespace sfjit::tools {
namespace {

using SoundFile = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

/// A string as a file that libsndfile can read and write.
struct MemoryFile {
  std::string bytes;
  sf_count_t position = 0;

  SoundFile open(int mode, SF_INFO& info) {
    static SF_VIRTUAL_IO io{length, seek, read, write, tell};
    return {sf_open_virtual(&io, mode, &info, this), sf_close};
  }

  static MemoryFile& of(void* self) { return *static_cast<MemoryFile*>(self); }
  static sf_count_t length(void* self) { return std::ssize(of(self).bytes); }
  static sf_count_t tell(void* self) { return of(self).position; }

  static sf_count_t seek(sf_count_t offset, int whence, void* self) {
    const sf_count_t origin = whence == SEEK_SET   ? 0
                              : whence == SEEK_CUR ? tell(self)
                                                   : length(self);
    return of(self).position = std::max<sf_count_t>(origin + offset, 0);
  }

  static sf_count_t read(void* to, sf_count_t count, void* self) {
    if (tell(self) >= length(self)) return 0;
    const auto copied =
        static_cast<sf_count_t>(of(self).bytes.copy(static_cast<char*>(to), count, tell(self)));
    of(self).position += copied;
    return copied;
  }

  static sf_count_t write(const void* from, sf_count_t count, void* self) {
    of(self).bytes.resize(std::max(length(self), tell(self) + count));
    std::memcpy(&of(self).bytes[tell(self)], from, count);
    of(self).position += count;
    return count;
  }
};

/// What the header says, or 0 where the writer was streaming and did not know.
std::int64_t stated_bytes(SNDFILE* file) {
  constexpr unsigned unknown = 0x7FFF0000;
  SF_CHUNK_INFO chunk{"data", 4, 0, nullptr};
  const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file, &chunk);
  return found && sf_get_chunk_size(found, &chunk) == SF_ERR_NO_ERROR && chunk.datalen < unknown
             ? chunk.datalen
             : 0;
}

}  // namespace

Sound decode_wav(std::string_view bytes, const std::string& name) {
  MemoryFile memory{std::string(bytes)};
  SF_INFO info{};
  const SoundFile file = memory.open(SFM_READ, info);
  if (!file) reject("{}: this is no .wav file that can be read: {}", name, sf_strerror(nullptr));
  if ((info.format & SF_FORMAT_SUBMASK) != SF_FORMAT_PCM_16)
    reject("{}: the samples are not 16-bit PCM; convert the file", name);
  const std::int64_t count = info.frames * info.channels;
  if (count > std::ssize(bytes) || count < stated_bytes(file.get()) / 2)
    reject("{}: the file is cut short", name);

  const sf::Buffer samples = sf::Device().alloc(
      info.channels == 1 ? sf::Shape{info.frames} : sf::Shape{info.frames, info.channels});
  if (sf_read_short(file.get(), samples.data(), count) != count)
    reject("{}: the file is cut short", name);
  const std::span codes(samples.data(), count);
  if (const auto clamped = std::ranges::count(codes, INT16_MIN); clamped > 0) {
    std::ranges::replace(codes, INT16_MIN, -sf::max_code);
    runtime::warn(
        fmt::format("{}: {} of -32768 clamped to -32767", name, counted(clamped, "sample")));
  }
  return {samples, info.samplerate};
}

std::string encode_wav(const Sound& sound, const std::string& name) {
  const sf::Shape& shape = sound.samples.shape();
  const auto channels =
      static_cast<int>(shape.size() == 2 ? std::min<std::int64_t>(shape[1], INT16_MAX) : 1);
  SF_INFO info{0, sound.rate, channels, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 0, 0};
  MemoryFile memory;
  SoundFile file = memory.open(SFM_WRITE, info);
  if (!file || shape.size() > 2) {
    reject(
        "cannot write {}: sound has the shape (frames,) or (frames, channels), with 1024 channels "
        "at most",
        name);
  }
  const std::vector<std::int16_t> codes = sound.samples.codes();
  sf_write_short(file.get(), codes.data(), std::ssize(codes));
  file.reset();  // closing completes the header
  return std::move(memory.bytes);
}

}  // namespace sfjit::tools
