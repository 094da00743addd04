#include "files/new_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace sfjit {

namespace fs = std::filesystem;

WriteError::WriteError(const fs::path& path, std::error_code error, std::string_view why)
    : std::system_error(error),
      message_(fmt::format("cannot write {}: {}", path.string(),
                           why.empty() ? error.message() : std::string(why))) {}

NewFile::NewFile(const fs::path& path) : path_(path) {
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) throw WriteError(path, error);
  struct stat old{};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (exists && S_ISDIR(old.st_mode))
    throw WriteError(path, make_error_code(std::errc::is_a_directory), "it is a folder");
  if (exists && !S_ISREG(old.st_mode))
    throw WriteError(path, make_error_code(std::errc::invalid_argument), "it is no regular file");
  check(exists ? access(target_.c_str(), W_OK) == 0 : errno == ENOENT);
  // mkstemp would ignore the umask, which a library cannot read without changing it.
  for (int attempt = 0; !file_; ++attempt) {
    name_ = target_.parent_path() / fmt::format(".sfjit-{}-{}", gettid(), attempt);
    file_ = std::fopen(name_.c_str(), "wbxe");
    check(file_ || errno == EEXIST);
  }
  if (exists) fchmod(fileno(file_), old.st_mode & 0777);
}

NewFile::~NewFile() {
  if (file_) std::fclose(file_);
  if (!name_.empty()) unlink(name_.c_str());
}

void NewFile::write(std::string_view bytes) {
  check(std::fwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size() &&
        std::fflush(file_) == 0);
}

void NewFile::close() {
  // Some file systems have nothing to sync.
  check(fsync(fileno(file_)) == 0 || errno == EINVAL);
  check(std::fclose(std::exchange(file_, nullptr)) == 0);
}

void NewFile::commit() {
  if (file_) close();
  check(std::rename(name_.c_str(), target_.c_str()) == 0);
  name_.clear();
}

void NewFile::check(bool succeeded) const {
  if (!succeeded) throw WriteError(path_, {errno, std::generic_category()});
}

}  // namespace sfjit
