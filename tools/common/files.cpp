#include "tools/common/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "text/text.hpp"
#include "tools/common/errors.hpp"

namespace sfjit::tools {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& path, std::string_view why) {
  reject("cannot write {}: {}", path.string(), why);
}

/// Writing through a symbolic link replaces its target and keeps the link.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) cannot_write(path, error.message());
  return target;
}

/// A new file in the target's folder, which is removed unless it has been renamed.
class Sibling {
 public:
  explicit Sibling(const fs::path& path) : path_(path), target_(resolved(path)) {
    struct stat old{};
    const bool exists = stat(target_.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
      cannot_write(path, S_ISDIR(old.st_mode) ? "it is a folder" : "it is no regular file");
    check(exists ? access(target_.c_str(), W_OK) == 0 : errno == ENOENT);
    name_ = (target_.parent_path() / ".sfjit-XXXXXX").string();
    const int descriptor = mkstemp(name_.data());
    check(descriptor >= 0);
    const mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, exists ? old.st_mode & 0777 : 0666 & ~mask);
    file_ = fdopen(descriptor, "wb");
    check(file_ != nullptr);
  }

  ~Sibling() {
    std::fclose(file_);
    unlink(name_.c_str());
  }

  Sibling(const Sibling&) = delete;
  Sibling& operator=(const Sibling&) = delete;

  void commit(std::string_view bytes) {
    std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error like any other
    check(std::fwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size() &&
          std::fflush(file_) == 0);
    check(std::rename(name_.c_str(), target_.c_str()) == 0);
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) cannot_write(path_, std::strerror(errno));
  }

  fs::path path_, target_;
  std::string name_;
  std::FILE* file_ = nullptr;
};

}  // namespace

std::string read_input(const fs::path& path, std::size_t max_bytes) {
  try {
    return read_file(path, max_bytes);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

void check_writable(const fs::path& path) { const Sibling trial(path); }

void replace_file(const fs::path& path, std::string_view bytes) { Sibling(path).commit(bytes); }

}  // namespace sfjit::tools
