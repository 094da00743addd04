// Everything that sfjit throws derives from sf::Error, apart from std::bad_alloc.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "sfjit/result.hpp"

namespace sf {

/// A place in the user's source. The line is 0 where there is none.
struct SourceLocation {
  std::string file;
  int line = 0;
  int column = 0;
};

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, SourceLocation location = {})
      : std::runtime_error(message), location_(std::move(location)) {}

  /// The name that reports use, such as "SFCompileError".
  virtual const char* type() const noexcept = 0;
  const SourceLocation& location() const noexcept { return location_; }

 private:
  SourceLocation location_;
};

/// A syntax, type, shape or lockstep error in a kernel.
class CompileError : public Error {
 public:
  using Error::Error;
  const char* type() const noexcept override { return "SFCompileError"; }
};

/// A broken limit, a wrong argument or buffer, or a refusal by the system. Nothing was launched.
class LaunchError : public Error {
 public:
  using Error::Error;
  const char* type() const noexcept override { return "SFLaunchError"; }
};

/// A fault in a running kernel, or a device that cannot run one.
class DeviceError : public Error {
 public:
  using Error::Error;
  DeviceError(const std::string& message, SourceLocation location, Fault fault, LaunchInfo launch)
      : Error(message, std::move(location)), fault_(fault), launch_(std::move(launch)) {}

  const char* type() const noexcept override { return "SFDeviceError"; }
  const std::optional<Fault>& fault() const noexcept { return fault_; }
  const std::optional<LaunchInfo>& launch() const noexcept { return launch_; }

 private:
  std::optional<Fault> fault_;
  std::optional<LaunchInfo> launch_;
};

/// An event that the policy raises.
class NumericError : public Error {
 public:
  explicit NumericError(const std::string& message, SourceLocation location = {},
                        std::optional<LaunchResult> result = {})
      : Error(message, std::move(location)), result_(std::move(result)) {}

  /// The finished launch, whose buffers hold their results; none if a host number was at fault.
  const std::optional<LaunchResult>& result() const noexcept { return result_; }

 private:
  std::optional<LaunchResult> result_;
};

class OverflowError : public NumericError {
 public:
  using NumericError::NumericError;
  const char* type() const noexcept override { return "SFOverflowError"; }
};

class UnderflowError : public NumericError {
 public:
  using NumericError::NumericError;
  const char* type() const noexcept override { return "SFUnderflowError"; }
};

class ZeroDivisionError : public NumericError {
 public:
  using NumericError::NumericError;
  const char* type() const noexcept override { return "SFZeroDivisionError"; }
};

class InvalidError : public NumericError {
 public:
  using NumericError::NumericError;
  const char* type() const noexcept override { return "SFInvalidError"; }
};

/// A trace, a compile or a launch was stopped through its Cancellation. Writes made until then
/// stay.
class CancelledError : public Error {
 public:
  using Error::Error;
  const char* type() const noexcept override { return "SFCancelledError"; }
};

/// A bug in sfjit, never in the user's kernel.
class InternalError : public Error {
 public:
  explicit InternalError(const std::string& message)
      : Error("internal error (a bug in sfjit): " + message) {}
  const char* type() const noexcept override { return "SFInternalError"; }
};

}  // namespace sf
