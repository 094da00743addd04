// The loads and stores that a fused loop cannot do in place. Each checks every live lane before
// it moves any, taking a whole tile or a row at once where it can.
#include <type_traits>

#include "runtime/helpers/liveness.hpp"
#include "runtime/helpers/lookup.hpp"

namespace sfjit::helpers::SFJIT_ISA {
namespace {

/// Offsets held in a tile, along one row.
template <class Index>
struct IndexRow {
  const Index* indices;
  int64_t step;

  int64_t operator[](int64_t column) const { return indices[column * step]; }
};

struct Bounds {
  int64_t low, high;
};

Bounds bounds_of(const Line& line, const Span& span) {
  if (!line.is_tame()) return {INT64_MIN, INT64_MAX};
  const int64_t first = line[span.begin], last = line[span.end - 1];
  return {std::min(first, last), std::max(first, last)};
}

template <class Index>
Bounds bounds_of(const IndexRow<Index>& row, const Span& span) {
  if (row.step != 1) return {INT64_MIN, INT64_MAX};
  Index low = row.indices[span.begin], high = low;
  for (int64_t column = span.begin; column < span.end; ++column) {
    const Index index = row.indices[column];
    low = index < low ? index : low;
    high = index > high ? index : high;
  }
  return {low, high};
}

struct Access {
  sf_context* cx;
  int64_t op;
  int16_t* memory;
  int64_t size;
  Sizes sizes;
  Liveness liveness;
  sf_view tile;

  bool holds(const Bounds& bounds) const { return bounds.low >= 0 && bounds.high < size; }

  /// Moves the live lanes in one copy, if they are a box that is in bounds. Dead ones stay as they
  /// are.
  bool copy_box(const sf_affine& offsets, bool to_memory) const {
    Box box;
    if (!liveness.is_box(sizes, box)) return false;
    __int128_t first = offsets.base, below = 0, above = 0;
    sf_view in_tile = tile;
    for (int axis = 0; axis < 3; ++axis) {
      if (box.size[axis] <= 0) return true;
      if (tile.stride[axis] == 0) box.size[axis] = 1;
      const __int128_t stride = offsets.stride[axis];
      first += stride * box.begin[axis];
      (stride < 0 ? below : above) += stride * (box.size[axis] - 1);
      in_tile.data = row_of(in_tile, 0, 0) + box.begin[axis] * tile.stride[axis];
    }
    if (first + below < 0 || first + above >= size) return false;
    record(cx, Route::whole_box);
    const sf_view in_memory{memory + static_cast<int64_t>(first),
                            2,
                            {offsets.stride[0], offsets.stride[1], offsets.stride[2]}};
    sf_copy(SF_SHAPE(box.size[0], box.size[1], box.size[2]), to_memory ? &in_memory : &in_tile,
            to_memory ? &in_tile : &in_memory);
    return true;
  }

  /// It may fill live lanes too, so it comes before they are loaded.
  void fill_dead_lanes(int64_t other) const {
    if (other == SF_NO_FILL || liveness.all()) return;
    constexpr int64_t width = lanes<WidestCodes>;
    const auto code = static_cast<int16_t>(other);
    Box box;
    if (sizes.planes > 1 || sizes.columns < width || !liveness.is_box(sizes, box) ||
        box.size[0] <= 0) {
      int16_t* const cells = row_of(tile, 0, 0);
      const int64_t count = sizes.planes * sizes.rows * sizes.columns;
      for (int64_t at = 0; at < count; ++at) cells[at] = code;
      return;
    }
    // A row that is live from its start needs only its end filled.
    const int64_t live = box.begin[2] == 0 ? std::max<int64_t>(box.size[2], 0) : 0;
    for (int64_t row = 0; row < sizes.rows; ++row) {
      const bool inside = row >= box.begin[1] && row - box.begin[1] < box.size[1];
      int16_t* const cells = row_of(tile, 0, row);
      for (int64_t next = inside ? live : 0; next < sizes.columns; next += width)
        SFJIT_ISA::store(cells + std::min(next, sizes.columns - width), splat<WidestCodes>(code));
    }
  }

  /// Goes through the live lanes in row-major order, and stops at the first that is outside.
  /// `on_row` takes a solid span that is all inside, and `on_lane` any other lane.
  template <class Offsets, class OnRow, class OnLane>
  int visit(Offsets offsets_of, OnRow on_row, OnLane on_lane) const {
    for (int64_t plane = 0; plane < sizes.planes; ++plane) {
      for (int64_t row = 0; row < sizes.rows; ++row) {
        const Span span = liveness.span(plane, row, sizes.columns);
        if (span.begin == span.end) continue;
        const auto offsets = offsets_of(plane, row);
        int16_t* const cells = row_of(tile, plane, row);
        if (const Bounds bounds = bounds_of(offsets, span); span.solid && holds(bounds)) {
          on_row(cells, offsets, span, bounds);
          continue;
        }
        record(cx, Route::single_lanes);
        for (int64_t column = span.begin; column < span.end; ++column) {
          if (!span.solid && !liveness.is_live(plane, row, column)) continue;
          if (sf_outside(offsets[column], size)) return sf_trap(cx, op, offsets[column]);
          on_lane(cells[column * tile.stride[2]], memory[offsets[column]]);
        }
      }
    }
    return SF_DONE;
  }

  template <class Offsets, class OnRow>
  int load(Offsets offsets_of, OnRow on_row) const {
    return visit(offsets_of, on_row, [](int16_t& cell, int16_t element) { cell = element; });
  }

  template <class Offsets, class OnRow>
  int store(Offsets offsets_of, OnRow on_row) const {
    const auto nothing = [](auto&&...) {};
    SF_TRY(visit(offsets_of, nothing, nothing));
    return visit(offsets_of, on_row, [](int16_t cell, int16_t& element) { element = cell; });
  }
};

auto lines_of(const sf_affine* offsets) {
  return [offsets](int64_t plane, int64_t row) { return Line(*offsets, plane, row); };
}

template <class Index>
auto rows_of(const sf_view* offsets) {
  return [offsets](int64_t plane, int64_t row) {
    return IndexRow<Index>{row_of<Index>(*offsets, plane, row), offsets->stride[2]};
  };
}

}  // namespace

int sf_load(sf_context* cx, int64_t op, const int16_t* memory, int64_t size, sf_shape shape,
            const sf_affine* offsets, const void* mask, int16_t* tile, sf_shape kept,
            int64_t other) {
  const Access access{cx,
                      op,
                      const_cast<int16_t*>(memory),
                      size,
                      Sizes(shape),
                      Liveness(mask),
                      dense_view(tile, kept)};
  access.fill_dead_lanes(other);
  if (access.copy_box(*offsets, /*to_memory=*/false)) return SF_DONE;
  const int64_t step = access.tile.stride[2];
  return access.load(
      lines_of(offsets), [&](int16_t* cells, const Line& line, const Span& span, const Bounds&) {
        record(cx, Route::row_spans);
        copy_codes(1, step == 0 ? 1 : span.end - span.begin, cells + span.begin * step, 0, 1,
                   memory + line[span.begin], 0, line.step);
      });
}

int sf_store(sf_context* cx, int64_t op, int16_t* memory, int64_t size, sf_shape shape,
             const sf_affine* offsets, const void* mask, const int16_t* tile) {
  const Access access{cx, op, memory, size, Sizes(shape), Liveness(mask), dense_view(tile, shape)};
  if (access.copy_box(*offsets, /*to_memory=*/true)) return SF_DONE;
  return access.store(lines_of(offsets),
                      [&](const int16_t* cells, const Line& line, const Span& span, const Bounds&) {
                        record(cx, Route::row_spans);
                        copy_codes(1, span.end - span.begin, memory + line[span.begin], 0,
                                   line.step, cells + span.begin, 0, 1);
                      });
}

int sf_gather(sf_context* cx, int64_t op, const int16_t* memory, int64_t size, sf_shape shape,
              const sf_view* offsets, const void* mask, int16_t* tile, sf_shape kept,
              int64_t other) {
  // With no mask, rows that follow one another are one long row.
  if (const Sizes sizes(shape); sizes.planes == 1 && sizes.rows > 1 && shape == kept &&
                                Liveness(mask).all() && offsets->stride[2] == 1 &&
                                offsets->stride[1] == sizes.columns)
    shape = kept = SF_SHAPE(1, 1, sizes.rows * sizes.columns);
  const Access access{cx,
                      op,
                      const_cast<int16_t*>(memory),
                      size,
                      Sizes(shape),
                      Liveness(mask),
                      dense_view(tile, kept)};
  access.fill_dead_lanes(other);
  return with_element_type(*offsets, [&]<class Index>(Index) {
    return access.load(
        rows_of<Index>(offsets), [&](int16_t* cells, const IndexRow<Index>& row, const Span& span,
                                     [[maybe_unused]] const Bounds& bounds) {
          record(cx, Route::indexed_rows);
          if constexpr (std::is_same_v<Index, int16_t>) {
            look_up(cells + span.begin, memory, row.indices + span.begin, span.end - span.begin,
                    bounds.low, bounds.high);
          } else {
            look_up(cells + span.begin, memory, row.indices + span.begin, span.end - span.begin);
          }
        });
  });
}

int sf_scatter(sf_context* cx, int64_t op, int16_t* memory, int64_t size, sf_shape shape,
               const sf_view* offsets, const void* mask, const int16_t* tile) {
  const Access access{cx, op, memory, size, Sizes(shape), Liveness(mask), dense_view(tile, shape)};
  return with_element_type(*offsets, [&]<class Index>(Index) {
    return access.store(
        rows_of<Index>(offsets),
        [&](const int16_t* cells, const IndexRow<Index>& row, const Span& span, const Bounds&) {
          record(cx, Route::indexed_rows);
          for (int64_t column = span.begin; column < span.end; ++column)
            memory[row.indices[column]] = cells[column];
        });
  });
}

}  // namespace sfjit::helpers::SFJIT_ISA
