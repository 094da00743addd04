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

std::set<Sound::Origin> Sound::as_source() const {
  std::set<Origin> origins;
  for (const auto& [own, bits, type] : *origins_) origins.insert({rate.value_or(own), bits, type});
  if (rate && origins_->empty()) origins.insert({*rate, 0, {}});
  return origins;
}

void Sound::pass_on(const sf::Signature& launched,
                    const std::function<Sound&(const std::string&)>& of_argument) {
  std::vector<std::pair<Sound*, std::set<Origin>>> results;
  for (const auto& [stored, sources] : launched.sources) {
    auto& [result, origins] = results.emplace_back(&of_argument(stored), std::set<Origin>());
    for (const std::string& source : sources) origins.merge(of_argument(source).as_source());
    // A sound that a kernel only stores to, as to silence a stretch, stays the sound that it was.
    if (origins.empty() && result->rate) origins = result->as_source();
  }
  for (auto& [result, origins] : results) *result->origins_ = std::move(origins);
}

Sound Sound::of_output(const std::vector<std::pair<Sound, sf::Buffer>>& inputs,
                       const sf::Buffer& output) {
  const auto rows = [](const sf::Buffer& buffer) {
    return buffer.shape().empty() ? 1 : std::max<std::int64_t>(buffer.shape()[0], 1);
  };
  Sound result;
  for (const auto& [sound, buffer] : inputs) {
    for (Origin origin : sound.as_source()) {
      const std::int64_t rate = (origin.rate * rows(output) + rows(buffer) / 2) / rows(buffer);
      origin.rate = static_cast<int>(std::clamp<std::int64_t>(rate, 1, INT32_MAX));
      result.origins_->insert(origin);
    }
  }
  return result;
}

int checked_rate(std::int64_t rate) {
  if (rate < 1 || rate > INT32_MAX) reject("a sample rate is 1 to {} Hz, not {}", INT32_MAX, rate);
  return static_cast<int>(rate);
}

}  // namespace sfjit::files
