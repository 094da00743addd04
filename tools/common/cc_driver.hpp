// A driver for `atreides-hw` that does what a vendor's toolchain would: it compiles the portable C
// with a C compiler, and calls it.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "sfjit/kernel.hpp"
#include "tools/common/process.hpp"
#include "tools/common/shared_object.hpp"

namespace sfjit::tools {

class CcDriver final : public sf::Driver {
 public:
  explicit CcDriver(std::string command = "cc -O2 -std=c99 -shared -fPIC")
      : command_(std::move(command)) {}

  /// Compiles the C anew, and gives the time that the compiler took.
  std::chrono::nanoseconds compile(const std::string& source);

  sf::Counters launch(const sf::Trace& ir, const sf::Dim3& grid,
                      const std::optional<sf::Dim3>& block, std::span<const sf::Buffer> buffers,
                      std::span<const std::int64_t> scalars) override;
  bool takes_ints() const override { return true; }

  /// Of the last launch's code alone.
  std::chrono::nanoseconds run_time() const { return run_time_; }

 private:
  const SharedObject& library_of(const std::string& source);

  std::string command_;
  TemporaryFolder folder_;
  std::map<std::string, SharedObject> libraries_;  // by source
  int compiled_ = 0;
  std::chrono::nanoseconds run_time_{};
};

}  // namespace sfjit::tools
