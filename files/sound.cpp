#include "files/sound.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>

#include "files/errors.hpp"

namespace sfjit::files {

Sound::Sound(const Array& array) : rate(array.rate) {
  if (array.rate)
    origins_->insert({*array.rate, array.bits.value_or(0), array.buffer.element_type()});
}

Sound Sound::detached() const {
  Sound copy;
  copy.rate = rate;
  *copy.origins_ = *origins_;
  return copy;
}

std::set<int> Sound::rates() const {
  if (rate) return {*rate};
  std::set<int> all;
  for (const Origin& origin : *origins_) all.insert(origin.rate);
  return all;
}

Array Sound::to_save(const sf::Buffer& buffer, const std::filesystem::path& path,
                     std::string_view remedy) const {
  Array array{buffer};
  if (!boost::iequals(path.extension().string(), ".wav")) return array;
  const std::set<int> candidates = rates();
  if (candidates.size() > 1) {
    reject("cannot write {}: its inputs have different sample rates, {} Hz; choose one with {}",
           path.string(), fmt::join(candidates, " and "), remedy);
  }
  if (!candidates.empty()) array.rate = *candidates.begin();
  // A kernel that changes the type of its samples gives them a scale of its own.
  for (const Origin& origin : *origins_) {
    if (origin.type == buffer.element_type() && origin.bits > array.bits.value_or(0))
      array.bits = origin.bits;
  }
  return array;
}

void Sound::pass_on(const sf::Signature& launched,
                    const std::function<Sound&(const std::string&)>& of_argument) {
  std::vector<std::pair<Sound*, std::set<Origin>>> results;
  for (const auto& [stored, sources] : launched.sources) {
    auto& [result, origins] = results.emplace_back(&of_argument(stored), std::set<Origin>());
    const auto take = [&](const Sound& source) {
      for (const auto& [rate, bits, type] : *source.origins_)
        origins.insert({source.rate.value_or(rate), bits, type});
      if (source.rate && source.origins_->empty()) origins.insert({*source.rate, 0, {}});
    };
    for (const std::string& source : sources) take(of_argument(source));
    // A sound that a kernel only stores to, as to silence a stretch, stays the sound that it was.
    if (origins.empty() && result->rate) take(*result);
  }
  for (auto& [result, origins] : results) *result->origins_ = std::move(origins);
}

int checked_rate(std::int64_t rate) {
  if (rate < 1 || rate > INT32_MAX) reject("a sample rate is 1 to {} Hz, not {}", INT32_MAX, rate);
  return static_cast<int>(rate);
}

}  // namespace sfjit::files
