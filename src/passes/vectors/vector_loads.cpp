// Loads, for one vector. Memory between two live elements may be read. Any other load is clipped to
// its memory, or lies within the scratch's margin.
#include "analysis/affine.hpp"
#include "analysis/window.hpp"
#include "passes/vectors/vector_body.hpp"

namespace sfjit::passes {

using namespace loops;
using analysis::Progression;

Expr VectorBody::load(const Load& load, const Block& body) {
  const Progression steps = analysis::progression(graph_, load.offset, varying_);
  Expr value = nullptr;
  if (steps.kind == Progression::Kind::uniform) {
    value = broadcast(load, rewrite_(steps.base));
  } else if (function_.target.has(predicates)) {
    return predicated_load(load);
  } else if (const std::optional<Footprint> known = footprint(load.offset)) {
    value = shuffled(load, *known, body);
  }
  if (!value && steps.kind == Progression::Kind::clamped) value = clamped(load, steps);
  // A short period would wrap in most vectors.
  const bool wraps = steps.kind == Progression::Kind::wrapped;
  if (!value && wraps && steps.period->range.high > 2L * strip_.lanes) value = wrapped(load, steps);
  if (const auto few = value ? std::nullopt : lane_by_lane(load, steps)) value = emit({*few});
  if (!value) value = windowed(load, Path::windowed);
  if (!value) {
    function_.note(load.origin, Path::gather);
    value = gathered(load, body);
  }
  if (varying_(load.mask)) function_.note(load.origin, Path::masked);
  value = graph_.convert(value, Element::i64);
  if (!varying_(load.result))
    return graph_.select(rewrite_(load.mask), value, rewrite_(load.other));
  return graph_.select(vector(load.mask), graph_.widen(value, strip_.lanes), vector(load.other));
}

/// Whether an offset steps by 1 but where it is mirrored, clamped or wrapped. The helper then finds
/// most of its vectors to be contiguous.
bool VectorBody::is_folded(Expr offset) const {
  const auto keeps_steps = [&](Expr node) {
    return !varying_(node) || node == varying_.index() ||
           (node->op != Op::mul && node->op != Op::shl && node->op != Op::shr &&
            node->op != Op::floordiv && node->op != Op::variable);
  };
  return std::ranges::all_of(nodes_under({&offset, 1}, by_trip | by_data), keeps_steps);
}

/// Two codes that lie side by side, as those that are interpolated do, are gathered as one word.
Expr VectorBody::gathered(const Load& load, const Block& body) {
  if (const auto found = partners_.find(&load); found != partners_.end()) return found->second;
  const auto gather_at = [&](const Load& first) {
    Load gather{{load.memory, lane_offsets(first), graph_.truth(true)}};
    gather.is_inline = is_full() && load.mask->is(1) && function_.version == Version::speculative &&
                       !is_folded(load.offset);
    return gather;
  };
  if (function_.memories[load.memory].element != Element::i16) return emit(gather_at(load));
  const auto own =
      std::ranges::find(body, &load, [](const Statement& each) { return each.as<Load>(); });
  for (auto next = own + 1; next != body.end() && (next->as<Load>() || next->as<Count>()); ++next) {
    const Load* const other = next->as<Load>();
    if (!other || other->memory != load.memory || other->mask != load.mask) continue;
    const auto gap = analysis::constant_difference(graph_, other->offset, load.offset);
    if (gap != 1 && gap != -1) continue;
    Load lower = load;
    if (gap == -1) lower.offset = graph_.sub(load.offset, 1);
    Load pairs = gather_at(lower);
    pairs.result = graph_.new_variable({Element::i32, strip_.lanes}, {});
    pairs.takes_pairs = true;
    out_->emplace_back(pairs);
    const auto half = [&](bool is_upper) {
      const Expr word = is_upper ? pairs.result : graph_.make(Op::shl, pairs.result, 16);
      return graph_.bounded(graph_.make(Op::shr, word, 16), function_.memories[load.memory].range);
    };
    partners_[other] = half(gap == 1);
    return half(gap == -1);
  }
  return emit(gather_at(load));
}

Expr VectorBody::broadcast(const Load& load, Expr offset) {
  function_.note(load.origin, Path::broadcast);
  const Memory& memory = function_.memories[load.memory];
  // Whether any lane is live is not known, but if one is then the element is there.
  const Expr mask = varying_(load.mask) ? graph_.both(graph_.le(graph_.constant(0), offset),
                                                      graph_.lt(offset, memory.size))
                                        : rewrite_(load.mask);
  const Expr result = graph_.new_variable({}, memory.range);
  out_->emplace_back(Load{{load.memory, offset, mask}, result});
  return result;
}

Expr VectorBody::shuffled(const Load& load, const Footprint& footprint, const Block& body) {
  const int lanes = strip_.lanes;
  const auto [least, greatest] = std::ranges::minmax(footprint.distances);
  const bool is_sure = strip_.count->constant() && !varying_(load.mask);
  Interval hull{least, greatest};
  if (is_sure) hull = hull_with_neighbours(load, hull, body);
  const auto low = static_cast<std::int64_t>(hull.low), high = static_cast<std::int64_t>(hull.high);
  const std::int64_t span = high - low + 1;
  if (span > analysis::longest_short_stride * lanes) return nullptr;

  const Memory& memory = function_.memories[load.memory];
  const bool is_in_margin = memory.is_in_scratch() && !varying_(load.mask) && (is_sure || low == 0);
  std::vector<Expr> chunks;
  Graph::Pattern pattern(lanes, -1);
  for (std::int64_t next = low; next <= high; next += lanes) {
    // The last chunk moves back, so that it ends with the last element.
    const std::int64_t first = std::max(low, std::min(next, high + 1 - lanes));
    bool is_used = false;
    for (std::size_t lane = 0; lane < footprint.distances.size(); ++lane) {
      const std::int64_t distance = footprint.distances[lane];
      if (distance < next || distance >= next + lanes) continue;
      pattern[lane] = static_cast<int>(std::ssize(chunks) * lanes + distance - first);
      is_used = true;
    }
    if (!is_used) continue;
    Load chunk{{load.memory, graph_.add(footprint.first, first), uniform_part(load.mask)}};
    if (is_sure && span < lanes &&
        (std::has_single_bit(static_cast<std::uint64_t>(span)) ||
         (function_.target.has(masks) && !is_in_margin))) {
      chunk.count = static_cast<int>(span);
    } else if (!is_in_margin && (!is_sure || span < lanes)) {
      clip(chunk, graph_.constant(0), memory.size);
    }
    chunks.push_back(emit(chunk));
  }

  const auto stride = analysis::progression(graph_, load.offset, varying_).short_stride();
  const bool is_affine = stride.has_value();
  const bool sorts = (stride == 2 || stride == 4) && memory.element == Element::i16 &&
                     !function_.target.has(masks);
  const Expr value = sorts ? pick_by_phase(chunks, pattern, static_cast<int>(*stride))
                           : pick(graph_, chunks, pattern);
  function_.note(load.origin, value == chunks[0] ? Path::contiguous
                              : is_affine        ? Path::strided
                                                 : Path::patterned);
  return value;
}

/// Without AVX-512 no instruction picks codes from two vectors. So each 128 bits of a chunk are
/// first sorted by their place in the stride, which all its loads share. Wider pieces are then
/// picked, each within its 128 bits, and a last permutation puts them in order.
Expr VectorBody::pick_by_phase(std::span<Expr> chunks, Graph::Pattern pattern, int stride) {
  constexpr int part = 8;
  const auto moved = [&](int lane) {
    return lane - lane % part + lane % stride * (part / stride) + lane % part / stride;
  };
  Graph::Pattern sorted(strip_.lanes);
  for (int lane = 0; lane < strip_.lanes; ++lane) sorted[moved(lane)] = lane;
  for (Expr& chunk : chunks) chunk = graph_.make(Op::opaque, graph_.shuffle(chunk, chunk, sorted));
  for (int& lane : pattern) lane = lane < 0 ? lane : moved(lane);

  const int piece = part / stride, parts = strip_.lanes / part;
  Graph::Pattern within_parts(strip_.lanes), in_order(strip_.lanes);
  for (int lane = 0; lane < strip_.lanes; ++lane) {
    const int source = lane / piece;
    in_order[lane] = source % parts * part + source / parts * piece + lane % piece;
    within_parts[in_order[lane]] = pattern[lane];
  }
  const Expr pieces = pick(graph_, chunks, within_parts);
  return graph_.shuffle(pieces, pieces, in_order);
}

/// Loads that share a stride, such as those of a pixel's channels, share their chunks.
Interval VectorBody::hull_with_neighbours(const Load& load, Interval own, const Block& body) {
  // A pattern's neighbours may only fill up its one chunk.
  const auto affine = analysis::progression(graph_, load.offset, varying_).short_stride();
  const Wide stride = affine ? std::abs(*affine) : strip_.lanes - own.width();
  Interval hull = own;
  if (stride <= 1) return hull;
  for (const Statement& statement : body) {
    const Load* const other = statement.as<Load>();
    if (!other || other->memory != load.memory || other->mask != load.mask) continue;
    const auto distance = analysis::constant_difference(graph_, other->offset, load.offset);
    if (distance && Interval::up_to(stride - 1).contains(*distance))
      hull = hull.hull(own + Interval::of(*distance));
  }
  return hull;
}

Expr VectorBody::clamped(const Load& load, const Progression& steps) {
  // A permutation costs less than the call that an edge takes otherwise.
  const Expr picked = windowed(load, Path::clamped);
  if (picked || !rely_on(steps)) return picked;
  function_.note(load.origin, Path::clamped);
  const auto from_base = [&](Expr distance) { return rewrite_(graph_.add(steps.base, distance)); };
  Load edged{{load.memory, graph_.add(from_base(steps.start), strip_.start), graph_.truth(true)}};
  clip(edged, from_base(steps.low), from_base(steps.high));
  return emit(edged);
}

Expr VectorBody::wrapped(const Load& load, const Progression& steps) {
  if (!is_full() || varying_(load.mask) || !rely_on(steps)) return nullptr;
  function_.note(load.origin, Path::wrapped);
  const Expr base = rewrite_(steps.base);
  Load edged{{load.memory, graph_.add(base, phase(steps)), uniform_part(load.mask)}};
  edged.edge = Edge::wrap;
  edged.low = base;
  edged.high = graph_.add(base, graph_.sub(rewrite_(steps.period), 1));
  return emit(edged);
}

Expr VectorBody::windowed(const Load& load, Path path) {
  const Memory& memory = function_.memories[load.memory];
  const bool is_in_halves = memory.element == Element::i32 && memory.contents;
  if (memory.element != Element::i16 && !is_in_halves) return nullptr;
  const auto window = analysis::window_of(function_, load.offset, varying_, strip_.lanes);
  if (!window || !(window->condition->is(1) || facts_.contains(window->condition))) return nullptr;
  const Expr first = rewrite_(substitute(graph_, window->first, varying_.index(), strip_.start));
  if (is_in_halves && !first->constant()) return nullptr;
  function_.note(load.origin, path);
  // Offsets that differ by a constant, or by a row, share their indices.
  const auto varying_part = [&](Expr offset) {
    analysis::Affine form = analysis::decompose(graph_, offset, std::cref(varying_));
    const Expr base = std::exchange(form.base, graph_.constant(0));
    return std::pair(base, form.sum(graph_));
  };
  const auto [base, own] = varying_part(load.offset);
  const auto [first_base, first_own] = varying_part(window->first);
  const Expr start = graph_.add(substitute(graph_, first_own, varying_.index(), strip_.start),
                                *analysis::constant_difference(graph_, first_base, base));
  const Expr index = graph_.bounded(
      graph_.convert(graph_.sub(vector(own), vector(start)), Element::i16), {0, window->size - 1});
  if (memory.contents && first->constant())
    return pick_known(memory, first->immediate, window->size, index);

  std::vector<Expr> chunks;
  for (std::int64_t done = 0; done < window->size; done += strip_.lanes) {
    Load chunk{{load.memory, graph_.add(first, done), graph_.truth(true)}};
    const bool is_in_margin =
        memory.is_in_scratch() && chunk.offset->range.within({0, memory.size->immediate - 1});
    if (!is_in_margin) clip(chunk, graph_.constant(0), memory.size);
    chunks.push_back(emit(chunk));
  }
  return pick_by_index(chunks, index);
}

/// Ints that are known while compiling are picked from constants, and those of 32 bits as two
/// halves.
Expr VectorBody::pick_known(const Memory& memory, std::int64_t first, std::int64_t count,
                            Expr index) {
  const ir::Table& contents = *memory.contents;
  const auto half = [&](int shift) {
    std::vector<Expr> chunks;
    for (std::int64_t done = 0; done < count; done += strip_.lanes) {
      Graph::Pattern codes;
      for (std::int64_t at = first + done; std::ssize(codes) < strip_.lanes; ++at)
        codes.push_back(static_cast<std::int16_t>(
            contents[std::clamp<std::int64_t>(at, 0, contents.size() - 1)] >> shift));
      chunks.push_back(graph_.numbers(codes, Element::i16));
    }
    return graph_.convert(pick_by_index(chunks, index), memory.element);
  };
  if (memory.element == Element::i16) return half(0);
  const Expr low = graph_.make(Op::bit_and, half(0), 0xFFFF);
  return graph_.bounded(graph_.add(graph_.make(Op::shl, half(16), 16), low), memory.range);
}

/// One instruction picks from two vectors with AVX-512, and otherwise from eight codes.
Expr VectorBody::pick_by_index(std::span<const Expr> chunks, Expr index) {
  const int lanes = strip_.lanes, reach = function_.target.has(masks) ? 2 * lanes : 8;
  const Expr bytes = graph_.add(graph_.mul(index, 0x0202), 0x0100);
  Expr picked = nullptr;
  for (int first = 0; first <= index->range.high; first += reach) {
    const std::span<const Expr> rest = chunks.subspan(first / lanes);
    Expr part = nullptr;
    if (function_.target.has(masks)) {
      part = graph_.make(Op::permute, rest[0], rest[rest.size() > 1 ? 1 : 0], index);
    } else {
      Graph::Pattern repeated(lanes);
      for (int lane = 0; lane < lanes; ++lane) repeated[lane] = first % lanes + lane % reach;
      part = graph_.make(Op::permute_bytes, graph_.shuffle(rest[0], rest[0], repeated), bytes);
    }
    picked =
        picked ? graph_.select(graph_.lt(index, graph_.constant(first, index->type)), picked, part)
               : part;
  }
  Interval range = chunks[0]->range;
  for (const Expr chunk : chunks) range = range.hull(chunk->range);
  return graph_.bounded(picked, range);
}

Expr VectorBody::phase(const Progression& steps) {
  const Expr period = rewrite_(steps.period);
  const Expr ahead = graph_.add(graph_.make(Op::mod, rewrite_(steps.start), period), strip_.start);
  if (period->constant()) return graph_.make(Op::mod, ahead, period);
  return graph_.select(graph_.lt(ahead, period), ahead, graph_.sub(ahead, period));
}

void VectorBody::clip(Load& load, Expr low, Expr high) {
  const Expr last = graph_.sub(function_.memories[load.memory].size, 1);
  load.edge = Edge::clamp;
  load.low = graph_.clamp(low, 0, last);
  load.high = graph_.clamp(high, 0, last);
}

Expr VectorBody::emit(Load load) {
  const auto key = [](const Load& each) {
    return std::tie(each.memory, each.mask, each.count, each.stride, each.last, each.edge, each.low,
                    each.high);
  };
  constexpr std::size_t most_tried = 2 * analysis::longest_short_stride;
  for (const Load& earlier : std::span(loaded_).last(std::min(most_tried, loaded_.size()))) {
    if (key(earlier) != key(load) || earlier.offset->is_vector() || load.offset->is_vector())
      continue;
    if (analysis::constant_difference(graph_, earlier.offset, load.offset) == 0)
      return earlier.result;
  }
  const Memory& memory = function_.memories[load.memory];
  load.result = graph_.new_variable({memory.element, strip_.lanes}, memory.range);
  loaded_.push_back(load);
  out_->emplace_back(load);
  return load.result;
}

}  // namespace sfjit::passes
