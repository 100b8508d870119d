#include "stackshot/analysis/query/annotation.hpp"

#include <algorithm>

#include "stackshot/analysis/profile/tally.hpp"

namespace stackshot {

std::vector<Annotation> annotate(const Profile& profile, const SiteGroup& target) {
  const Recording& recording = profile.recording;
  using Line = std::pair<Id, std::uint32_t>;
  Tally<Id> files;
  Tally<Line> lines;
  Tally<Line> leaves;
  Tally<Line> reverses;
  std::map<Id, std::uint32_t> definitions;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    const Path& path = profile.path_of(profile.traces[trace]);
    for (std::size_t index = 0; index < path.frames.size(); ++index) {
      Frame frame = recording.frames[path.frames[index]];
      if (profile.selection.by == RankBy::site) frame.line = profile.sites[path.sites[index]].line;
      if (!frame.file || !target.has(path.sites[index])) continue;
      files.add(*frame.file, trace);
      lines.add({*frame.file, frame.line}, trace);
      if (index == 0) leaves.add({*frame.file, frame.line}, trace);
      if (frame.role == FrameRole::reverse) reverses.add({*frame.file, frame.line}, trace);
      const Function& function = recording.functions[frame.function];
      if (target.kind == SiteGroup::Kind::function && function.file == frame.file && function.line != 0) {
        std::uint32_t& first = definitions.try_emplace(*frame.file, function.line).first->second;
        first = std::min(first, function.line);
      }
    }
  }
  std::vector<Annotation> annotations;
  for (const auto& file : files.ranked(profile))
    annotations.push_back({file.key, definitions[file.key], file.share});
  const auto line_at = [&](const Line& line) -> LineShare& {
    return std::ranges::find(annotations, line.first, &Annotation::file)->lines[line.second];
  };
  for (const auto& line : lines.ranked(profile)) line_at(line.key).share = line.share;
  for (const auto& leaf : leaves.ranked(profile)) line_at(leaf.key).self = leaf.share;
  for (const auto& line : reverses.ranked(profile)) line_at(line.key).reverse = line.share;
  return annotations;
}

void add_waiting(std::vector<Annotation>& annotations, const Profile& profile,
                 const std::vector<Annotation>& waits) {
  for (const Annotation& wait : waits) {
    auto same = std::ranges::find(annotations, wait.file, &Annotation::file);
    if (same == annotations.end())
      same = annotations.insert(same, {wait.file, wait.definition, profile.share_of(0, 0)});
    same->waiting = wait.share;
    for (const auto& [number, line] : wait.lines) same->lines[number].waiting = line.share;
  }
}

}  // namespace stackshot
