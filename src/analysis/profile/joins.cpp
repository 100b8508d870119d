#include "joins.hpp"

#include <algorithm>

namespace stackshot {

std::size_t Joiner::frames_kept(const Scene& scene, const Actor& actor) {
  const Shape& shape = *actor.shape;
  if (!actor.link) return profile_.paths[actor.path].frames.size();
  if (actor.link->is_scheduled && shape.body) return shape.body_frames;
  const Actor& asker = scene.actors[actor.link->asker];
  if (!actor.is_main || scene.processes[actor.process].member->forks == 0 ||
      profile_.paths[actor.path].is_forked)
    return shape.frames;
  // Where the fork is not on a child's stack, what it still has in common with its parent is inherited.
  const auto [known, is_new] = unshared_.try_emplace({actor.path, scene.sample_of(asker).stack});
  if (is_new) {
    const std::vector<Id>& own = profile_.paths[actor.path].frames;
    const std::vector<Id>& parents = profile_.recording.stacks[known->first.second].frames;
    const auto differing = std::mismatch(own.rbegin(), own.rend(), parents.rbegin(), parents.rend()).first;
    known->second = differing == own.rend() ? own.size() : std::size_t(own.rend() - differing);
  }
  return std::min(shape.frames, known->second);
}

Id Joiner::piece_of(const Scene& scene, const Link& link, std::optional<Id> outer) {
  const Actor& asker = scene.actors[link.asker];
  const std::size_t end = frames_kept(scene, asker);
  const std::size_t first = std::min(link.entry, end);
  const auto [run, is_new] = run_of_range_.try_emplace({asker.path, first, end});
  if (is_new) {
    const auto begin = profile_.paths[asker.path].frames.begin();
    const std::vector<Id> frames(begin + std::ptrdiff_t(first), begin + std::ptrdiff_t(end));
    run->second = run_ids_.intern(runs_, frames, [&] { return std::vector(frames); });
  }
  const Piece piece{run->second, outer};
  return piece_ids_.intern(pieces_, {piece.frames, outer}, [&] { return piece; });
}

Id Joiner::path_of(const Scene& scene, const Actor& actor, Id outer) {
  const std::size_t kept = frames_kept(scene, actor);
  return path_ids_.intern(profile_.paths,
                          {actor.path, kept, 2 * std::size_t{outer} + actor.link->is_scheduled}, [&] {
                            Path path = profile_.paths[actor.path];
                            path.frames.resize(kept);
                            path.joined_at = kept;
                            if (path.wait == OpenMpWait::for_work && actor.link->is_scheduled)
                              path.wait = OpenMpWait::barrier;
                            for (std::optional<Id> piece = outer; piece; piece = pieces_[*piece].outer) {
                              if (piece != outer) path.joined_again_at.push_back(path.frames.size());
                              const std::vector<Id>& frames = runs_[pieces_[*piece].frames];
                              path.frames.insert(path.frames.end(), frames.begin(), frames.end());
                            }
                            return path;
                          });
}

void Joiner::join(Scene& scene) {
  std::vector<Actor>& actors = scene.actors;
  if (std::ranges::none_of(actors, [](const Actor& actor) { return actor.link.has_value(); })) return;
  std::vector<bool> is_seen(actors.size());
  std::vector<std::optional<Id>> outer(actors.size());
  std::vector<std::size_t> chain;
  for (std::size_t first = 0; first < actors.size(); ++first) {
    std::size_t next = first;
    for (; !is_seen[next] && actors[next].link; next = actors[next].link->asker) {
      is_seen[next] = true;
      chain.push_back(next);
    }
    for (auto in_cycle = std::ranges::find(chain, next); in_cycle != chain.end(); ++in_cycle)
      actors[*in_cycle].link.reset();
    for (; !chain.empty(); chain.pop_back()) {
      Actor& actor = actors[chain.back()];
      if (!actor.link) continue;
      outer[chain.back()] = piece_of(scene, *actor.link, outer[actor.link->asker]);
      profile_.path_of_sample[actor.sample] = path_of(scene, actor, *outer[chain.back()]);
      actor.activity->works_for = actors[actor.link->asker].sample;
    }
  }
}

}  // namespace stackshot
