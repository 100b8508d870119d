#include <fmt/format.h>

#include <algorithm>

#include "parts.hpp"
#include "stackshot/analysis/query/annotation.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/reading_door.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

using Lines = std::map<std::uint32_t, std::string>;

constexpr std::size_t kLargestSource = std::size_t{64} << 20;
constexpr std::uint32_t kContext = 3;
constexpr std::size_t kTabColumns = 4;

/// The whole file where it is on disk as it was recorded, or else the lines that the recording holds.
Lines text_of(const SourceFile& file, const Recording& recording) {
  if (!file.checksum) return file.lines;
  const auto bytes = ReadingDoor::of_users(recording.users).read(file.path, kLargestSource);
  if (!bytes || checksum(*bytes) != file.checksum) return file.lines;
  Lines lines;
  for (const std::string_view line : split_lines(*bytes)) lines.emplace(lines.size() + 1, line);
  return lines;
}

std::size_t indentation(std::string_view line) { return line.find_first_not_of(" \t"); }

/// The first line after the last sampled one that closes a block at the definition's own indentation.
std::uint32_t end_of_function(const Lines& lines, std::uint32_t definition, std::uint32_t last_sampled) {
  const auto start = lines.find(definition);
  if (start == lines.end()) return last_sampled + kContext;
  std::uint32_t number = last_sampled;
  for (; lines.contains(number); ++number) {
    const std::string_view text = trim(lines.at(number));
    const bool closes = text.starts_with('}') || text.starts_with("end") || text.starts_with("END");
    if (number == definition ? text.ends_with('}')
                             : closes && indentation(lines.at(number)) <= indentation(start->second))
      break;
  }
  return number;
}

std::string expand_tabs(std::string_view line) {
  std::string text;
  for (const char character : line) {
    text.append(character == '\t' ? kTabColumns - text.size() % kTabColumns : 1,
                character == '\t' ? ' ' : character);
  }
  return text;
}

void print_file(TextLines& out, const Profile& profile, const SiteGroup& target, const Waiting& waiting,
                const Annotation& annotation) {
  const SourceFile& file = profile.recording.files[annotation.file];
  Lines lines = text_of(file, profile.recording);
  const bool has_text = !lines.empty();
  if (target.kind == SiteGroup::Kind::function) {
    const std::uint32_t first_sampled = annotation.lines.begin()->first;
    const std::uint32_t first = annotation.definition != 0
                                    ? std::min(annotation.definition, first_sampled)
                                    : first_sampled - std::min(first_sampled, kContext);
    const std::uint32_t last =
        end_of_function(lines, annotation.definition, annotation.lines.rbegin()->first);
    std::erase_if(lines, [&](const auto& line) { return line.first < first || line.first > last; });
  }
  for (const auto& sampled : annotation.lines) lines.try_emplace(sampled.first);

  const std::string of = target.kind == SiteGroup::Kind::function ? target.label + " in " : "";
  out.paragraph(
      fmt::format("{}{}: {}{}, on {} of {}", of, file.path, share_text(annotation.share), of_what(profile),
                  annotation.share.hits, counted(profile.counted.size(), "sample")),
      Ink::strong);
  const bool has_waiting = annotation.waiting.hits > 0;
  if (has_waiting) out.paragraph(waiting.sentence(annotation.waiting));
  if (file.newer_than_program)
    out.paragraph("The source is newer than the program, so its lines may not match.", Ink::warning);
  if (!has_text)
    out.paragraph("The recording has none of its text. Record where the source is, or with --source-map.",
                  Ink::warning);
  const bool has_passes =
      std::ranges::any_of(annotation.lines, [](const auto& line) { return line.second.reverse.hits > 0; });
  out.line(fmt::format("{:>6}{}{}   line", is_parallel(profile) ? "wall" : "share",
                       has_passes ? "  forward  reverse" : "  self", has_waiting ? Waiting::kHeading : ""),
           Ink::faint);
  std::uint32_t next = lines.begin()->first;
  for (const auto& [number, text] : lines) {
    if (number != next)
      out.line(fmt::format("{:>{}}", "...",
                           (has_passes ? 31U : 19U) + (has_waiting ? Waiting::kHeading.size() : 0)),
               Ink::faint);
    next = number + 1;
    const auto sampled = annotation.lines.find(number);
    const bool is_sampled = sampled != annotation.lines.end();
    const auto percent = [](const Share& share) { return share.hits == 0 ? "" : points(share.value) + "%"; };
    const LineShare shares = is_sampled ? sampled->second : LineShare();
    const Share forward{.hits = shares.share.hits - shares.reverse.hits,
                        .value = shares.share.value - shares.reverse.value};
    out.line({{has_passes ? fmt::format("{:>6}{:>9}{:>9}", percent(shares.share), percent(forward),
                                        percent(shares.reverse))
                          : fmt::format("{:>6}{:>6}", percent(shares.share), percent(shares.self))},
              {has_waiting ? waiting.column(shares.waiting) : ""},
              {fmt::format("{:>7}  ", number), Ink::faint},
              {expand_tabs(text), is_sampled ? Ink::strong : Ink::plain}});
  }
}

}  // namespace

std::string annotation_text(const Profile& given, const SiteGroup& target, const TextStyle& style) {
  const Profile profile = as_shown(given);
  const Waiting waiting(profile);
  std::vector<Annotation> annotations = annotate(profile, target);
  if (waiting.profile) add_waiting(annotations, profile, annotate(*waiting.profile, target));
  TextLines out(style, style.spill);
  for (const Annotation& annotation : annotations) {
    if (out.height() > 0) out.line();
    print_file(out, profile, target, waiting, annotation);
  }
  if (!annotations.empty()) return out.text();
  out.paragraph(fmt::format("No counted sample is on {}.", target.label));
  if (!samples_on(profile, target, profile.listed).empty()) out.paragraph(std::string(kOnlyDozes));
  return out.text();
}

}  // namespace stackshot
