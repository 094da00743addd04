// The sample rate and width that a buffer has in a .wav file, by the sounds that it came from.
#pragma once

#include <functional>
#include <memory>
#include <set>

#include "files/array_files.hpp"
#include "sfjit/result.hpp"

namespace sfjit::files {

/// A copy is for a view of the same memory: it shares what launches pass on to that.
class Sound {
 public:
  /// A file, and the type that it was read as.
  struct Origin {
    int rate, bits;
    sf::ElementType type;

    auto operator<=>(const Origin&) const = default;
  };

  Sound() = default;
  /// Of what a file gave.
  explicit Sound(const Array& array);

  /// From its file, or from the user.
  std::optional<int> rate;

  /// For a copy of the buffer.
  Sound detached() const;
  /// Its own, or else those of its origins.
  std::set<int> rates() const;
  std::set<Origin>& origins() const { return *origins_; }
  bool is_known() const { return rate || !origins_->empty(); }
  /// If the file needs a rate and there are several, it is refused, with `remedy`.
  Array to_save(const sf::Buffer& buffer, const std::filesystem::path& path,
                std::string_view remedy) const;

  /// After a launch: each buffer that it stores to comes from the sounds among its sources.
  static void pass_on(const sf::Signature& launched,
                      const std::function<Sound&(const std::string&)>& of_argument);

  /// Of an output of a pipeline, which lasts as long as its inputs do: with half their rows, it has
  /// half their rate.
  static Sound of_output(const std::vector<std::pair<Sound, sf::Buffer>>& inputs,
                         const sf::Buffer& output);

 private:
  /// The origins that it hands on.
  std::set<Origin> as_source() const;

  std::shared_ptr<std::set<Origin>> origins_ = std::make_shared<std::set<Origin>>();
};

/// One that a .wav file can hold.
int checked_rate(std::int64_t rate);

}  // namespace sfjit::files
