// Sound, through libsndfile. Samples of 16 bits are codes, and all others are quantized.
#include <fmt/format.h>
#include <sndfile.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "sfjit/policy.hpp"
#include "text/text.hpp"
#include "tools/common/array_files.hpp"
#include "tools/common/elements.hpp"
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

struct Encoding {
  int subtype, bytes;
  const char* name;
};

constexpr auto encodings = std::to_array<Encoding>({
    {SF_FORMAT_PCM_U8, 1, "8-bit"},
    {SF_FORMAT_PCM_16, 2, "16-bit"},
    {SF_FORMAT_PCM_24, 3, "24-bit"},
    {SF_FORMAT_PCM_32, 4, "32-bit"},
    {SF_FORMAT_FLOAT, 4, "float"},
    {SF_FORMAT_DOUBLE, 8, "float"},
});

/// The little-endian number at that place, or 0 beyond the end.
template <class Number>
Number field(std::string_view bytes, std::size_t offset) {
  Number number = 0;
  if (offset + sizeof number <= bytes.size()) std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

class Reader {
 public:
  Reader(std::string_view bytes, const std::string& name)
      : name_(name), memory_{std::string(bytes)}, file_(memory_.open(SFM_READ, info_)) {
    if (!file_) reject("{}: this is no .wav file that can be read: {}", name, sf_strerror(nullptr));
    std::string_view data = bytes.substr(std::min<std::size_t>(memory_.position, bytes.size()));
    const auto* const known =
        std::ranges::find(encodings, info_.format & SF_FORMAT_SUBMASK, &Encoding::subtype);
    if (known == encodings.end())
      reject("{}: the samples are compressed; convert the file to PCM or float", name);
    encoding_ = *known;

    const std::size_t stated = stated_bytes();
    if (stated > data.size()) cut_short();
    if (stated > 0) data = data.substr(0, stated);
    if (has_24_bits_at_the_low_end(data)) {
      reopen(without_padding(data), encodings[2]);
    } else if (count() == 0 && field<std::uint32_t>(bytes, 4) + 8UL != bytes.size()) {
      // A recorder that was stopped has left the lengths that it wrote at its start.
      reopen(std::string(data), encoding_);
    }
    if (count() > std::ssize(bytes)) cut_short();
  }

  Array read(sf::ElementType type) {
    const sf::Buffer samples = sf::Device().alloc(
        info_.channels == 1 ? sf::Shape{info_.frames} : sf::Shape{info_.frames, info_.channels},
        type);
    if (type != sf::ElementType::sf16) {
      read_ints(samples);
    } else if (const std::span codes(samples.data(), count());
               encoding_.subtype == SF_FORMAT_PCM_16) {
      read_codes(codes);
    } else {
      read_values(codes);
    }
    return {samples, info_.samplerate};
  }

 private:
  std::int64_t count() const { return info_.frames * info_.channels; }
  [[noreturn]] void cut_short() const { reject("{}: the file is cut short", name_); }

  /// What the header says, or 0 where the writer was streaming and did not know.
  std::size_t stated_bytes() const {
    constexpr unsigned unknown = 0x7FFF0000;
    SF_CHUNK_INFO chunk{"data", 4, 0, nullptr};
    const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file_.get(), &chunk);
    return found && sf_get_chunk_size(found, &chunk) == SF_ERR_NO_ERROR && chunk.datalen < unknown
               ? chunk.datalen
               : 0;
  }

  /// ALSA's recorder keeps 24 bits in the low three of four bytes, which libsndfile would misread.
  /// The standard has them in the high three, and the low one zero.
  bool has_24_bits_at_the_low_end(std::string_view data) const {
    std::string format(40, 0);
    SF_CHUNK_INFO chunk{"fmt ", 4, static_cast<unsigned>(format.size()), format.data()};
    const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file_.get(), &chunk);
    if (!found || sf_get_chunk_data(found, &chunk) != SF_ERR_NO_ERROR) return false;
    constexpr std::size_t frame_bytes_at = 12, bits_at = 14, valid_bits_at = 18;
    const bool is_extensible = (info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_WAVEX;
    if (field<std::uint16_t>(format, frame_bytes_at) != 4 * info_.channels ||
        field<std::uint16_t>(format, is_extensible ? valid_bits_at : bits_at) != 24) {
      return false;
    }
    bool has_low_bits = false;
    for (; data.size() >= 4; data.remove_prefix(4)) {
      const bool is_sign_extended = data[3] == '\xFF' && (data[2] & 0x80) != 0;
      if (data[3] != 0 && !is_sign_extended) return false;
      has_low_bits = has_low_bits || data[0] != 0;
    }
    return has_low_bits || !is_extensible;
  }

  static std::string without_padding(std::string_view data) {
    std::string packed;
    for (; data.size() >= 4; data.remove_prefix(4)) packed += data.substr(0, 3);
    return packed;
  }

  /// As samples with no header.
  void reopen(std::string data, const Encoding& encoding) {
    file_.reset();
    encoding_ = encoding;
    memory_ = {std::move(data)};
    info_.format = SF_FORMAT_RAW | SF_ENDIAN_LITTLE | encoding.subtype;
    file_ = memory_.open(SFM_READ, info_);
    if (!file_) cut_short();
  }

  void read_codes(std::span<std::int16_t> codes) const {
    if (sf_read_short(file_.get(), codes.data(), count()) != count()) cut_short();
    if (const auto clamped = std::ranges::count(codes, INT16_MIN); clamped > 0) {
      std::ranges::replace(codes, INT16_MIN, -sf::max_code);
      sf::warn(
          fmt::format("{}: {} of -32768 clamped to -32767", name_, counted(clamped, "sample")));
    }
  }

  /// As the file holds them, whatever the buffer's width.
  void read_ints(const sf::Buffer& samples) const {
    if (encoding_.subtype == SF_FORMAT_FLOAT || encoding_.subtype == SF_FORMAT_DOUBLE)
      reject("{}: the samples are floats, so they make a buffer of sf16, and not of ints", name_);
    std::vector<int> left_aligned(count());
    if (sf_read_int(file_.get(), left_aligned.data(), count()) != count()) cut_short();
    Converter converter(samples.element_type());
    for (std::int64_t at = 0; at < count(); ++at) {
      const int sample = left_aligned[at] >> 8 * (sizeof(int) - encoding_.bytes);
      if (!converter.from_integer(sample))
        reject("{}: the {} sample {} at index {} is {}", name_, encoding_.name, sample, at,
               converter.refusal());
      set_element(samples, at, sample);
    }
  }

  void read_values(std::span<std::int16_t> codes) const {
    std::vector<double> values(codes.size());
    if (sf_read_double(file_.get(), values.data(), count()) != count()) cut_short();
    sf::Quantizer quantizer;
    std::size_t rounded = 0;
    for (std::size_t at = 0; at < codes.size(); ++at) {
      codes[at] = quantizer.quantize(values[at]);
      if (std::abs(values[at]) < 1 && codes[at] != values[at] * (sf::max_code + 1)) ++rounded;
    }
    // A quiet sample that becomes 0 is one of those that the note counts.
    sf::Policy policy = sf::current_policy();
    if (policy.under == sf::Action::warn) policy.under = sf::Action::ignore;
    const sf::PolicyScope scope(policy);
    quantizer.apply_policy(name_ + ": ");
    if (rounded == 0) return;
    sf::warn(fmt::format("{}: {} of its {} lost bits, in rounding from {} to sf16", name_, rounded,
                         counted(codes.size(), "sample"), encoding_.name));
  }

  const std::string& name_;
  SF_INFO info_{};
  MemoryFile memory_;
  SoundFile file_;
  Encoding encoding_{};
};

}  // namespace

Array decode_wav(std::string_view bytes, const std::string& name, sf::ElementType type) {
  return Reader(bytes, name).read(type);
}

std::string encode_wav(const Array& sound, const std::string& name) {
  const sf::Shape& shape = sound.buffer.shape();
  const auto channels =
      static_cast<int>(shape.size() == 2 ? std::min<std::int64_t>(shape[1], INT16_MAX) : 1);
  const sf::ElementType type = sound.buffer.element_type();
  if (type == sf::ElementType::int64)
    reject("cannot write {}: no sound has samples of 64 bits", name);
  const bool is_wide = type == sf::ElementType::int32;
  SF_INFO info{0,        sound.rate.value_or(48000),
               channels, SF_FORMAT_WAV | (is_wide ? SF_FORMAT_PCM_32 : SF_FORMAT_PCM_16),
               0,        0};
  MemoryFile memory;
  SoundFile file = memory.open(SFM_WRITE, info);
  if (!file || shape.size() > 2) {
    reject(
        "cannot write {}: sound has the shape (frames,) or (frames, channels), with 1024 channels "
        "at most",
        name);
  }
  const sf::Buffer dense = sound.buffer.copy();
  is_wide ? sf_write_int(file.get(), static_cast<const int*>(dense.address()), dense.size())
          : sf_write_short(file.get(), dense.data(), dense.size());
  file.reset();  // closing completes the header
  return std::move(memory.bytes);
}

}  // namespace sfjit::tools
