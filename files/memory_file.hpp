#pragma once

#include <sndfile.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

namespace sfjit::files {

using SoundFile = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

/// A string as a file that libsndfile can read and write.
struct MemoryFile {
  std::string bytes;
  sf_count_t position = 0;
  sf_count_t pretended = 0;  // is added to its length

  SoundFile open(int mode, SF_INFO& info) {
    static SF_VIRTUAL_IO io{length, seek, read, write, tell};
    return {sf_open_virtual(&io, mode, &info, this), sf_close};
  }

  static MemoryFile& of(void* self) { return *static_cast<MemoryFile*>(self); }
  static sf_count_t length(void* self) { return std::ssize(of(self).bytes) + of(self).pretended; }
  static sf_count_t tell(void* self) { return of(self).position; }

  static sf_count_t seek(sf_count_t offset, int whence, void* self) {
    const sf_count_t origin = whence == SEEK_SET   ? 0
                              : whence == SEEK_CUR ? tell(self)
                                                   : length(self);
    return of(self).position = std::max<sf_count_t>(origin + offset, 0);
  }

  static sf_count_t read(void* to, sf_count_t count, void* self) {
    if (tell(self) >= std::ssize(of(self).bytes)) return 0;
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

}  // namespace sfjit::files
