#include "runtime/pipeline/file.hpp"

#include <bit>
#include <cstring>

#include "jit/hash.hpp"
#include "runtime/pipeline/manifest.hpp"

namespace sfjit::pipeline {
namespace {

/// As PNG's, it shows a transfer that took the file for text.
constexpr std::string_view signature = "\x89SFP\r\n\x1A\n";

struct Header {
  std::array<char, signature.size()> start;
  std::uint64_t version, manifest_bytes, data_bytes;
  jit::Key checksum;
};
static_assert(sizeof(Header) == 48 && std::endian::native == std::endian::little);

jit::Key checksum_of(std::string_view manifest, std::string_view data) {
  return jit::hash({{manifest, data}});
}

[[noreturn]] void refuse_file(const std::string& file, std::string_view cause) {
  throw sf::CompileError(fmt::format("{}: {}", file, cause), {file});
}

Header header_of(std::string_view bytes, const std::string& file) {
  if (bytes.empty()) refuse_file(file, "the file is empty, and so is no pipeline");
  if (!signature.starts_with(bytes.substr(0, signature.size()))) {
    refuse_file(file, starts_as_pipeline(bytes)
                          ? "the file has been changed, as by a copy in text mode"
                          : "this is no pipeline; Pipeline.save writes one");
  }
  Header header{};
  if (bytes.size() < sizeof header) refuse_file(file, "the file is cut short, within its header");
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version < 1 || header.version > file_version) {
    refuse_file(file,
                fmt::format("this is pipeline version {}, and this sfjit reads up to version {}",
                            header.version, file_version));
  }
  const Wide whole = Wide{sizeof header} + header.manifest_bytes + header.data_bytes;
  if (whole != bytes.size()) {
    refuse_file(file,
                fmt::format("the file is {}: it has {} bytes, and its header says {}",
                            whole > bytes.size() ? "cut short" : "too long", bytes.size(), whole));
  }
  if (header.manifest_bytes > limits::pipeline_manifest_bytes) {
    refuse_file(file, fmt::format("its kernels and steps are over the limit of {} MiB",
                                  limits::pipeline_manifest_bytes >> 20));
  }
  return header;
}

}  // namespace

bool starts_as_pipeline(std::string_view bytes) {
  return bytes.starts_with(signature.substr(0, 4));
}

void check_file_size(std::uint64_t bytes, const std::string& file) {
  if (bytes > limits::pipeline_bytes)
    refuse_file(file, fmt::format("the file is over a pipeline's limit of {} MiB",
                                  limits::pipeline_bytes >> 20));
}

std::string seal(std::string_view manifest, std::string_view data) {
  Header header{{}, file_version, manifest.size(), data.size(), checksum_of(manifest, data)};
  std::ranges::copy(signature, header.start.begin());
  return std::string(reinterpret_cast<const char*>(&header), sizeof header)
      .append(manifest)
      .append(data);
}

std::string encode(const Definition& pipeline) {
  std::string data;
  const std::string manifest = write_manifest(pipeline, data);
  // No file is written that could not be read.
  if (manifest.size() > limits::pipeline_manifest_bytes ||
      sizeof(Header) + manifest.size() + data.size() > limits::pipeline_bytes) {
    refuse("'{}' is over the limit of a file: {} MiB, and {} MiB for its kernels and steps",
           pipeline.name, limits::pipeline_bytes >> 20, limits::pipeline_manifest_bytes >> 20);
  }
  return seal(manifest, data);
}

Definition decode(std::string_view bytes, const std::string& file) {
  check_file_size(bytes.size(), file);
  const Header header = header_of(bytes, file);
  const std::string_view manifest = bytes.substr(sizeof header, header.manifest_bytes),
                         data = bytes.substr(sizeof header + header.manifest_bytes);
  if (checksum_of(manifest, data) != header.checksum)
    refuse_file(file, "the file has been changed or damaged: its checksum is wrong");
  try {
    Definition pipeline = read_manifest(manifest, data);
    verify(pipeline);
    return pipeline;
  } catch (const sf::Error& error) {
    refuse_file(file, fmt::format("the pipeline is malformed: {}", error.what()));
  }
}

}  // namespace sfjit::pipeline
