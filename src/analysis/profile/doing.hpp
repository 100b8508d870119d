#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "scene.hpp"

namespace stackshot {

/// Tells what a thread does, as far as its own sample shows.
class DoingReader {
 public:
  DoingReader(const Profile& profile, const Shapes& shapes, const Family& family);

  /// For an actor that has its sample, path and shape.
  std::pair<Doing, Wish> read(const Actor& actor);
  Blocker blocker(const Sample& sample);

 private:
  bool is_idle_worker(const Actor& actor) const;
  Doing blocked(const Actor& actor, const Family::Member& process, Blocker blocker) const;

  const Profile& profile_;
  const Recording& recording_;
  const Shapes& shapes_;
  const Family& family_;
  // The last answers, with the call that each was for.
  std::vector<std::optional<Blocker>> by_call_;
  std::vector<std::optional<std::pair<Id, Blocker>>> by_object_;
};

}  // namespace stackshot
