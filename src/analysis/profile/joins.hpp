#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "scene.hpp"
#include "stackshot/support/interner.hpp"

namespace stackshot {

/// Makes the paths that go on from a worker's frames into its asker's. Frames are copied once for each
/// distinct path, however many samples have it.
class Joiner {
 public:
  explicit Joiner(Profile& profile) : profile_(profile) {}

  /// Drops the links that form a cycle, and gives each other linked sample its path.
  void join(Scene& scene);

 private:
  /// Some frames of a path, and what lies outside them.
  struct Piece {
    Id frames = 0;
    std::optional<Id> outer;
  };

  std::size_t frames_kept(const Scene& scene, const Actor& actor);
  Id piece_of(const Scene& scene, const Link& link, std::optional<Id> outer);
  Id path_of(const Scene& scene, const Actor& actor, Id outer);

  Profile& profile_;
  std::vector<std::vector<Id>> runs_;
  Interner<std::vector<Id>> run_ids_;
  std::map<std::array<std::size_t, 3>, Id> run_of_range_;
  std::map<std::pair<Id, Id>, std::size_t> unshared_;  // By a forked worker's path and its asker's stack.
  std::vector<Piece> pieces_;
  Interner<std::pair<Id, std::optional<Id>>> piece_ids_;
  Interner<std::array<std::size_t, 3>> path_ids_;
};

}  // namespace stackshot
