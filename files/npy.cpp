// NumPy's .npy format, versions 1 to 3.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "files/array_files.hpp"
#include "files/elements.hpp"
#include "files/errors.hpp"
#include "files/text.hpp"

namespace sfjit::files {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t most_axes = 64;

std::uint64_t unsigned_from(std::string_view bytes, bool big_endian = false) {
  std::uint64_t value = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    value = value << 8 | static_cast<unsigned char>(bytes[big_endian ? at : bytes.size() - 1 - at]);
  }
  return value;
}

double from_half(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  const double special = fraction == 0 ? HUGE_VAL : NAN;
  const double size = exponent == 31 ? special
                                     : std::ldexp(exponent == 0 ? fraction : fraction + 1024,
                                                  std::max(exponent, 1) - 25);
  return (bits >> 15) != 0 ? -size : size;
}

/// The header is a Python dict with three keys.
class Header {
 public:
  Header(std::string_view text, const std::string& name) : text_(text), name_(name) {
    read_type();
    const std::string_view order = value_of("fortran_order");
    fortran_order = order.starts_with("True");
    if (!fortran_order && !order.starts_with("False")) damaged("fortran_order");
    read_shape();
  }

  char kind = 0;
  std::size_t bytes = 0;
  bool big_endian = false, fortran_order = false;
  sf::Shape shape;

 private:
  [[noreturn]] void damaged(std::string_view key) const {
    reject("{}: the header has no valid '{}'", name_, key);
  }

  /// All that follows the key's colon.
  std::string_view value_of(std::string_view key) const {
    const std::size_t colon = text_.find(':', text_.find(key));
    if (colon == std::string_view::npos) damaged(key);
    return trim(text_.substr(colon + 1));
  }

  void read_type() {
    std::string_view type = value_of("descr");
    if (type.starts_with('['))
      reject("{}: a structured array cannot be a buffer; save one of its fields", name_);
    if (type.size() < 3) damaged("descr");
    type = type.substr(1, type.find(type[0], 1) - 1);
    big_endian = type.starts_with('>');
    if (type.find_first_of("<>|=") == 0) type.remove_prefix(1);
    if (type.empty()) damaged("descr");
    kind = type[0];
    bytes = parse_integer(type.substr(1)).value_or(0);
    const bool is_number = kind == 'i' || kind == 'u' || (kind == 'f' && bytes > 1);
    if (is_number && std::has_single_bit(bytes) && bytes <= 8) return;
    const std::string what = kind == 'O'   ? "an object array"
                             : kind == 'c' ? "a complex array"
                             : kind == 'b'
                                 ? "a bool array"
                                 : fmt::format("an array of type '{}'", type.substr(0, 16));
    reject(
        "{}: {} cannot be a buffer; save integers (codes) or float16, float32 or float64 (values)",
        name_, what);
  }

  void read_shape() {
    std::string_view sizes = value_of("shape");
    if (!sizes.starts_with('(') || sizes.find(')') == std::string_view::npos) damaged("shape");
    for (sizes = trim(sizes.substr(1, sizes.find(')') - 1)); !sizes.empty();) {
      const std::size_t end = std::min(sizes.find(','), sizes.size());
      std::string_view digits = trim(sizes.substr(0, end));
      if (digits.ends_with('L')) digits.remove_suffix(1);  // as Python 2 wrote it
      const auto size = parse_integer(digits);
      if (!size || *size < 0 || shape.size() == most_axes) damaged("shape");
      shape.push_back(*size);
      sizes = trim(sizes.substr(std::min(end + 1, sizes.size())));
    }
  }

  std::string_view text_;
  const std::string& name_;
};

double to_real(const Header& header, std::uint64_t bits) {
  if (header.bytes == 8) return std::bit_cast<double>(bits);
  return header.bytes == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                           : from_half(bits);
}

std::int64_t to_signed(const Header& header, std::uint64_t bits) {
  const std::size_t unused = 64 - 8 * header.bytes;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

std::optional<std::int64_t> to_element(const Header& header, std::uint64_t bits,
                                       Converter& converter) {
  if (header.kind == 'f') return converter.from_real(to_real(header, bits));
  if (header.kind == 'i') return converter.from_integer(to_signed(header, bits));
  return bits <= INT64_MAX ? converter.from_integer(static_cast<std::int64_t>(bits))
                           : converter.from_real(static_cast<double>(bits));
}

std::string number_text(const Header& header, std::uint64_t bits) {
  if (header.kind == 'f') return fmt::to_string(to_real(header, bits));
  return header.kind == 'i' ? fmt::to_string(to_signed(header, bits)) : fmt::to_string(bits);
}

/// Where a Fortran-order file keeps the element with this row-major index.
std::size_t column_major(std::size_t index, const sf::Shape& shape) {
  std::size_t position = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position = position * shape[axis] + index % shape[axis];
  return position;
}

/// NumPy's default ints also come from the likes of np.eye(2, dtype=int), which means values.
void check_are_codes(const sf::Buffer& buffer, const std::string& name) {
  const std::span codes(buffer.data(), buffer.size());
  if (codes.empty() ||
      std::abs(std::ranges::max(codes, {}, [](int code) { return std::abs(code); })) != 1)
    return;
  reject(
      "{}: the array is ambiguous: its ints are all -1, 0 or 1, which may be values or codes. Save "
      "values as floats, and codes as int16",
      name);
}

}  // namespace

sf::Buffer decode_npy(std::string_view bytes, const std::string& name, Reading reading) {
  const auto take = [&](std::uint64_t count) {
    if (count > bytes.size()) reject("{}: the file is cut short, inside its header", name);
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  if (!magic.starts_with(bytes.substr(0, magic.size()))) reject("{}: this is no .npy file", name);
  const int version = static_cast<unsigned char>(take(magic.size() + 2)[magic.size()]);
  if (version < 1 || version > 3)
    reject("{}: the .npy version is {}, and only 1 to 3 can be read", name, version);
  const Header header(take(unsigned_from(take(version == 1 ? 2 : 4))), name);

  double claimed = 1, widest = 1;
  for (const std::int64_t size : header.shape) {
    claimed *= static_cast<double>(size);
    widest *= static_cast<double>(std::max<std::int64_t>(size, 1));
  }
  if (claimed * static_cast<double>(header.bytes) > static_cast<double>(bytes.size())) {
    reject("{}: the file is cut short: the shape ({}) needs {:.0f} bytes of data, and there are {}",
           name, fmt::join(header.shape, ", "), claimed * static_cast<double>(header.bytes),
           bytes.size());
  }
  if (widest > static_cast<double>(sf::max_buffer_size)) {
    reject("{}: the shape ({}) is over the limit of 2^28 elements", name,
           fmt::join(header.shape, ", "));
  }

  sf::Buffer buffer = sf::Device().alloc(header.shape, reading.type);
  Converter converter(reading);
  for (std::size_t index = 0; index < static_cast<std::size_t>(buffer.size()); ++index) {
    const std::size_t position = header.fortran_order ? column_major(index, header.shape) : index;
    const std::uint64_t bits =
        unsigned_from(bytes.substr(position * header.bytes, header.bytes), header.big_endian);
    const auto element = to_element(header, bits, converter);
    if (!element)
      reject("{}: {} at index {} is {}", name, number_text(header, bits), index,
             converter.refusal());
    set_element(buffer, static_cast<std::int64_t>(index), *element);
  }
  if (reading.type == sf::ElementType::sf16 && header.kind != 'f' && header.bytes > 2)
    check_are_codes(buffer, name);
  converter.apply_policy(name);
  return buffer;
}

std::string encode_npy(const sf::Buffer& buffer, std::optional<double> step) {
  constexpr std::size_t alignment = 64, prefix = magic.size() + 4;
  const int element_bytes = size_in_bytes(buffer.element_type());
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': {}, }}",
                  step ? "f8" : fmt::format("i{}", element_bytes), shape_text(buffer.shape()));
  header.append(alignment - 1 - (prefix + header.size()) % alignment, ' ').push_back('\n');
  std::string bytes(magic);
  bytes += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  bytes += header;
  if (step) {
    for (const std::int64_t element : buffer.ints())
      bytes.append(std::bit_cast<std::array<char, 8>>(static_cast<double>(element) * *step).data(),
                   8);
    return bytes;
  }
  const sf::Buffer dense = buffer.copy();
  return bytes.append(static_cast<const char*>(dense.address()), element_bytes * dense.size());
}

}  // namespace sfjit::files
