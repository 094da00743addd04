// How far a launch is from real arithmetic. docs/accuracy.md has the rules.
#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sfjit/cancellation.hpp"
#include "sfjit/device.hpp"
#include "sfjit/listing.hpp"

namespace sf {

/// Each SNR is the power of the twins over that of the error. With no error it is infinite. A
/// figure that depends on an op with no certain twin is withheld: a buffer's are NaN, and a line's
/// absent.
struct AccuracyReport {
  /// Over the elements that were written, as the launch left them. Errors are in codes or ints.
  struct Written {
    std::string name;
    std::int64_t elements = 0;
    double snr_db = 0;
    double max_error = 0;
    double bias = 0;  ///< The mean of the result less its twin.

    bool withheld() const { return std::isnan(max_error); }
  };

  struct Line : ListedLine {
    std::optional<double> snr_db;      ///< Of the values that it stores or hands on.
    std::optional<double> own_snr_db;  ///< The same, if all that it is given had no error.
    std::optional<ValueRange> range;   ///< Of the twins.
    std::optional<int> bits;           ///< That its ints need, with the sign.
    std::uint64_t wraps = 0, saturated = 0;
    std::optional<double> scale;  ///< If it saturates: the factor by which its twins would fit.
    bool withheld = false;
    /// Why one of its ops has no certain twin, and a spelling that has one.
    std::optional<std::string> ambiguity;
    /// Whether it has ints that were taken as exact, though they may have been rounded from reals.
    bool has_int_coefficients = false;
  };

  std::string kernel;
  std::vector<Written> buffers;  ///< Those that the kernel has a store to.
  std::vector<Line> lines;
  std::optional<std::size_t> worst_line;  ///< The index of the one that loses most, if any loses.
  std::optional<Fault> fault;             ///< If one stopped the launch.
  /// Those from which it loaded elements that have no twin, and so were taken as exact.
  std::vector<std::string> exact_buffers;
  std::string label{};  ///< Of the launch.
};

/// As a table, for people.
std::string to_string(const AccuracyReport& report);

/// The twins of buffers' elements, kept from one launch to the next. An element with none, or one
/// that the host has changed since, is its own twin. Copies of this share what they hold, which
/// includes the memory of every buffer that has twins.
class Twins {
 public:
  Twins();

  /// In row-major order, and as values, or for a buffer of ints as those.
  void set(const Buffer& buffer, std::span<const double> values) const;
  std::vector<double> get(const Buffer& buffer) const;
  /// Of each launch so far.
  std::vector<AccuracyReport> reports() const;

 private:
  friend struct Internals;
  std::shared_ptr<void> state_;
};

/// A row for each buffer that each launch wrote.
std::string to_string(const Twins& twins);

/// Until the end of the scope, what the calling thread uploads keeps its numbers as twins, a copy
/// of a buffer keeps the buffer's, and each `Kernel::launch` is also measured.
class AccuracyScope {
 public:
  [[nodiscard]] explicit AccuracyScope(Twins twins, Progress progress = {});
  ~AccuracyScope();
  AccuracyScope(const AccuracyScope&) = delete;
  AccuracyScope& operator=(const AccuracyScope&) = delete;

  /// The calling thread's innermost, or null.
  static const AccuracyScope* current();
  const Twins& twins() const { return twins_; }

 private:
  friend struct Internals;
  Twins twins_;
  Progress progress_;
  const AccuracyScope* outer_;
};

}  // namespace sf
