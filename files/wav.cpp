// Sound, through libsndfile. Samples of 16 bits are codes, and all others are quantized.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "files/array_files.hpp"
#include "files/elements.hpp"
#include "files/errors.hpp"
#include "files/memory_file.hpp"
#include "files/text.hpp"
#include "sfjit/policy.hpp"

namespace sfjit::files {
namespace {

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

/// Whether it is nothing, an ID3 tag, or a chunk: a name, and a size that fits.
bool holds_no_audio(std::string_view tail) {
  const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
  return tail.empty() || tail.starts_with("ID3") || tail.starts_with("TAG") ||
         (tail.size() >= 8 && std::ranges::all_of(tail.substr(0, 4), is_printable) &&
          field<std::uint32_t>(tail, 4) <= tail.size());
}

class Reader {
 public:
  Reader(std::string_view bytes, const std::string& name)
      : name_(name), memory_{std::string(bytes)}, file_(memory_.open(SFM_READ, info_)) {
    if (!file_) reject("{}: this is no .wav file that can be read: {}", name, sf_strerror(nullptr));
    const auto* const known =
        std::ranges::find(encodings, info_.format & SF_FORMAT_SUBMASK, &Encoding::subtype);
    if (known == encodings.end())
      reject("{}: the samples are compressed; convert the file to PCM or float", name);
    encoding_ = *known;
    const std::string_view audio =
        checked_audio(bytes.substr(std::min<std::size_t>(memory_.position, bytes.size())));
    if (is_padded()) {
      reopen(without_padding(audio), encodings[2]);
    } else if (count() * encoding_.bytes + frame_bytes() <= std::ssize(audio)) {
      reopen(std::string(audio), encoding_);
    }
  }

  Array read(Reading reading) {
    const sf::Buffer samples = sf::Device().alloc(
        info_.channels == 1 ? sf::Shape{info_.frames} : sf::Shape{info_.frames, info_.channels},
        reading.type);
    if (reading.is_reals) {
      std::ranges::transform(values(), static_cast<std::int64_t*>(samples.address()),
                             [](double real) { return std::bit_cast<std::int64_t>(real); });
    } else if (reading.type != sf::ElementType::sf16) {
      read_ints(samples);
    } else if (const std::span codes(samples.data(), count());
               encoding_.subtype == SF_FORMAT_PCM_16) {
      read_codes(codes);
    } else {
      read_values(codes);
    }
    return {samples, info_.samplerate,
            reading.takes_fractions() ? std::nullopt : std::optional(8 * encoding_.bytes)};
  }

 private:
  std::int64_t count() const { return info_.frames * info_.channels; }
  [[noreturn]] void cut_short() const { reject("{}: the file is cut short", name_); }

  std::int64_t frame_bytes() const { return std::int64_t{info_.channels} * encoding_.bytes; }

  /// The audio at the start of `rest`, once its length is known to agree with the header. Where the
  /// two differ, libsndfile takes the shorter and says nothing.
  std::string_view checked_audio(std::string_view rest) const {
    // Told that the file is longer than any, it gives the length that the header states.
    MemoryFile endless{memory_.bytes, 0, std::int64_t{1} << 40};
    SF_INFO claim{};
    if (!endless.open(SFM_READ, claim)) claim = info_;
    const std::int64_t stated = claim.frames * frame_bytes();
    constexpr std::int64_t streaming = 0x7FFF0000;  // and up: the writer could not know
    const bool is_unstated =
        stated >= streaming && (info_.format & SF_FORMAT_TYPEMASK) != SF_FORMAT_RF64;
    if (is_unstated) return rest;
    if (stated > std::ssize(rest)) cut_short();
    // What may follow is padding of less than a frame, and then a chunk or a tag.
    const std::int64_t furthest =
        std::min(stated + std::max(frame_bytes() - 1, stated % 2), std::ssize(rest));
    for (std::int64_t end = stated; end <= furthest; ++end) {
      if (holds_no_audio(rest.substr(end))) return rest.substr(0, is_padded() ? end : stated);
    }
    if (stated == 0)
      return rest;  // a recorder that is stopped leaves the length that it began with
    reject(
        "{}: the header states {}, but {} more follow them. Mend its length, as with 'sox "
        "--ignore-length'",
        name_, counted(claim.frames, "frame"), counted(rest.size() - stated, "byte"));
  }

  /// A field of the format chunk, or 0.
  int format_field(std::size_t offset) const {
    std::string format(40, 0);
    SF_CHUNK_INFO chunk{"fmt ", 4, static_cast<unsigned>(format.size()), format.data()};
    const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file_.get(), &chunk);
    if (found) sf_get_chunk_data(found, &chunk);
    return field<std::uint16_t>(format, offset);
  }

  /// Whether samples of 24 bits take four bytes each, at which libsndfile only guesses.
  bool is_padded() const {
    constexpr std::size_t frame_bytes_at = 12, bits_at = 14, valid_bits_at = 18;
    const bool is_extensible = (info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_WAVEX;
    return format_field(frame_bytes_at) == 4 * info_.channels &&
           format_field(is_extensible ? valid_bits_at : bits_at) == 24;
  }

  /// The standard pads the low end of a sample, and ALSA's recorder the high end.
  std::string without_padding(std::string_view audio) const {
    std::string low, high;
    bool may_be_low = true, may_be_high = true;
    for (; audio.size() >= 4; audio.remove_prefix(4)) {
      may_be_low = may_be_low && (audio[3] == 0 || (audio[3] == '\xFF' && (audio[2] & 0x80) != 0));
      may_be_high = may_be_high && audio[0] == 0;
      low += audio.substr(0, 3);
      high += audio.substr(1, 3);
    }
    if (!may_be_low && !may_be_high)
      reject("{}: the header says 24 bits in 4 bytes, but the samples use all 32; convert the file",
             name_);
    return may_be_high && (!may_be_low || (info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_WAVEX)
               ? high
               : low;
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

  /// Full scale is 1.
  std::vector<double> values() const {
    std::vector<double> all(count());
    if (sf_read_double(file_.get(), all.data(), count()) != count()) cut_short();
    return all;
  }

  void read_values(std::span<std::int16_t> codes) const {
    const std::vector<double> values = this->values();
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

template <class Write, class Sample>
std::string encoded(const Array& sound, const std::string& name, int subtype, Write write,
                    const std::vector<Sample>& samples) {
  const sf::Shape& shape = sound.buffer.shape();
  const auto channels = static_cast<int>(shape.size() == 2 ? shape[1] : 1);
  SF_INFO info{0, sound.rate.value_or(48000), channels, SF_FORMAT_WAV | subtype, 0, 0};
  MemoryFile memory;
  SoundFile file = memory.open(SFM_WRITE, info);
  // That chunk would hold the time of writing.
  if (file) sf_command(file.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);
  if (!file || write(file.get(), samples.data(), std::ssize(samples)) != std::ssize(samples))
    reject("cannot write {}: {}", name, sf_strerror(file.get()));
  file.reset();  // closing completes the header
  return std::move(memory.bytes);
}

}  // namespace

Array decode_wav(std::string_view bytes, const std::string& name, Reading reading) {
  return Reader(bytes, name).read(reading);
}

void check_sound(const sf::Buffer& buffer, const std::string& name) {
  constexpr std::int64_t most_channels = 1024, most_usual_channels = 8;
  const sf::Shape& shape = buffer.shape();
  if (buffer.element_type() == sf::ElementType::int64)
    reject("cannot write {}: no sound has samples of 64 bits", name);
  if (shape.size() == 2 && shape[1] > std::max(shape[0], most_usual_channels)) {
    reject(
        "cannot write {0}: sound has the shape (frames, channels), so ({1}, {2}) would be {2} "
        "channels. Save its transpose",
        name, shape[0], shape[1]);
  }
  if (shape.size() > 2 || (shape.size() == 2 && (shape[1] < 1 || shape[1] > most_channels))) {
    reject(
        "cannot write {}: sound has the shape (frames,) or (frames, channels), with 1 to {} "
        "channels",
        name, most_channels);
  }
}

std::string encode_wav(const Array& sound, const std::string& name) {
  const sf::Buffer& buffer = sound.buffer;
  check_sound(buffer, name);
  const std::vector<std::int64_t> samples = buffer.ints();
  // Floats neither clip what exceeds 1, nor drop the bits of what is quiet.
  if (sound.step) {
    std::vector<double> reals(samples.size());
    std::ranges::transform(samples, reals.begin(), [&](std::int64_t each) {
      return static_cast<double>(each) * *sound.step;
    });
    return encoded(sound, name, SF_FORMAT_FLOAT, sf_write_double, reals);
  }
  const int type_bits = 8 * size_in_bytes(buffer.element_type());
  int bits = std::min(sound.bits.value_or(type_bits), type_bits);
  if (std::ranges::any_of(samples, [&](std::int64_t each) {
        return (each < 0 ? ~each : each) >> (bits - 1) != 0;
      })) {
    sf::warn(
        fmt::format("{}: its samples have outgrown the {} bits of their source, so it has {}, and "
                    "is {} dB quieter than they would be",
                    name, bits, type_bits, 6 * (type_bits - bits)));
    bits = type_bits;
  }
  std::vector<int> left_aligned(samples.size());
  std::ranges::transform(samples, left_aligned.begin(),
                         [&](std::int64_t each) { return static_cast<int>(each << (32 - bits)); });

  return encoded(sound, name, encodings.at(bits / 8 - 1).subtype, sf_write_int, left_aligned);
}

}  // namespace sfjit::files
