// Writing a whole file, so that a failure leaves an existing one as it was.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

namespace sfjit {

class WriteError : public std::system_error {
 public:
  /// `why` stands for the error's own message.
  WriteError(const std::filesystem::path& path, std::error_code error, std::string_view why = {});
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // which can be copied without throwing
};

/// A file in the target's folder, which is removed unless `commit` has put it in the target's
/// place. Through a symbolic link, it replaces the link's target.
class NewFile {
 public:
  explicit NewFile(const std::filesystem::path& path);
  ~NewFile();
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;

  void write(std::string_view bytes);
  /// Puts the bytes on the disk. A full disk or quota may show only now.
  void close();
  /// Closes it, if that is still to do.
  void commit();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_, target_, name_;
  std::FILE* file_ = nullptr;
};

}  // namespace sfjit
