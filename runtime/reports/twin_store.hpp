// What an sf::Twins holds. Twins are kept by address, so all views of some memory share them, and
// each with the element that it was the twin of, so a write by the host is noticed.
#pragma once

#include <array>
#include <limits>
#include <map>
#include <mutex>
#include <set>

#include "sfjit/accuracy.hpp"

namespace sfjit::runtime {

class TwinStore {
 public:
  static TwinStore& of(const sf::Twins& twins);

  /// Twins are in codes or ints, and in row-major order. Gives which elements have one; each of the
  /// others is its own.
  std::vector<bool> read(const sf::Buffer& buffer, double* twins);
  /// `elements` are those that the buffer holds, or is about to. By default, all have a twin.
  void write(const sf::Buffer& buffer, std::span<const std::int64_t> elements, const double* twins,
             const std::vector<bool>& has_twin = {});

  /// Gives `to` the twins that a store, which may be this one, has for an equal buffer.
  void copy(TwinStore& source, const sf::Buffer& from, const sf::Buffer& to);

  void add(sf::AccuracyReport report);
  std::vector<sf::AccuracyReport> reports();
  /// There is one.
  sf::AccuracyReport latest_report();

 private:
  static constexpr std::size_t page_size = 512;

  /// NaN is a twin that is not certain, and an infinite one has grown without bound.
  static constexpr double no_twin = std::numeric_limits<double>::lowest();

  struct Cell {
    std::int64_t element = 0;
    double twin = no_twin;
  };

  /// Calls `visit(index, cell)`. A cell that does not exist is null, unless it `creates` them.
  template <class Visit>
  void for_each_cell(const sf::Buffer& buffer, bool creates, Visit visit);

  std::mutex mutex_;
  std::map<std::pair<sf::ElementType, std::uintptr_t>, std::array<Cell, page_size>> pages_;
  /// Memory that was freed could come back at the same address, and find twins there.
  std::set<std::shared_ptr<void>, std::owner_less<>> owners_;
  std::vector<sf::AccuracyReport> reports_;
};

}  // namespace sfjit::runtime
