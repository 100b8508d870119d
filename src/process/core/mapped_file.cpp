#include "stackshot/process/core/mapped_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <tuple>

#include "stackshot/process/page_size.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

namespace fs = std::filesystem;

/// The program headers and the first symbols. What comes before them changes with `strip`.
constexpr AddressRange kHeaders{sizeof(Elf64_Ehdr), 1024};

enum class Match { different, plausible, same_build };

struct Candidate {
  enum class Origin { user, core, guess };

  std::string way;
  std::string module_path;
  Origin origin;
  bool is_in_sysroot = false;
};

std::uint64_t page_start(std::uint64_t offset, Address page_size) { return offset - offset % page_size; }

bool is_code(const Elf64_Phdr& segment) {
  return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 && segment.p_filesz != 0;
}

/// Compares one file with what a core has of the mappings that may be of it.
class Comparison {
 public:
  Comparison(const CoreFile& core, std::span<const Mapping> mappings, const PiecewiseFile& file)
      : core_(core), mappings_(mappings), file_(file), segments_(file.program_headers()) {}

  Match result() const {
    if (std::ranges::none_of(segments_, is_code)) return Match::different;
    if (const auto same = has_same_build_id()) return *same ? Match::same_build : Match::different;
    const bool same_headers =
        holds(kHeaders.start, file_.read(kHeaders.start, kHeaders.end - kHeaders.start)).value_or(true);
    const auto is_mapped = [&](const Elf64_Phdr& segment) { return fits(segment); };
    return same_headers && std::ranges::all_of(segments_, is_mapped) ? Match::plausible : Match::different;
  }

 private:
  /// Whether the process had these bytes from this offset of its file. Nothing where the core does not say.
  std::optional<bool> holds(std::uint64_t offset, std::string_view bytes) const {
    std::string held(bytes.size(), '\0');
    for (const Mapping& mapping : mappings_) {
      const Address address = mapping.range.start + (offset - mapping.offset);
      if (mapping.range.contains(address) && core_.read_some(address, held) == held.size())
        return held == bytes;
    }
    return std::nullopt;
  }

  std::optional<bool> has_same_build_id() const {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type != PT_NOTE) continue;
      const std::string bytes = file_.read(segment.p_offset, std::min(segment.p_filesz, arch::kPageSize));
      for (const Note& note : split_notes(bytes)) {
        if (note.owner == "GNU" && note.type == NT_GNU_BUILD_ID && !note.value.empty())
          return holds(segment.p_offset + static_cast<Address>(note.value.data() - bytes.data()), note.value);
      }
    }
    return std::nullopt;
  }

  bool fits(const Elf64_Phdr& segment) const {
    if (segment.p_type != PT_LOAD || segment.p_filesz == 0) return true;
    const Address page_size = page_size_in(core_.notes().auxiliary_vector);
    const std::uint64_t end = page_start(segment.p_offset + segment.p_filesz + page_size - 1, page_size);
    return std::ranges::any_of(mappings_, [&](const Mapping& mapping) {
      return mapping.offset + (mapping.range.end - mapping.range.start) == end;
    });
  }

  const CoreFile& core_;
  std::span<const Mapping> mappings_;
  const PiecewiseFile& file_;
  std::vector<Elf64_Phdr> segments_;
};

std::vector<Candidate> candidates_for(const std::string& path, const std::string& core_path,
                                      const FilePlaces& places, bool is_program) {
  using Origin = Candidate::Origin;
  std::vector<Candidate> candidates;
  // A program that was started through the dynamic linker looks like a library.
  if (!places.program.empty())
    candidates.push_back({places.program, places.program, is_program ? Origin::user : Origin::guess});
  if (!places.sysroot.empty()) candidates.push_back({path, path, Origin::user, true});
  candidates.push_back({path, path, Origin::core});
  const std::string name(base_name(path));
  const auto add_beside = [&](const std::string& neighbour) {
    const std::string way = fs::path(neighbour).replace_filename(name);
    candidates.push_back({way, way, Origin::guess});
  };
  if (!places.program.empty()) add_beside(places.program);
  if (!places.sysroot.empty())
    candidates.push_back({"/" + name, places.sysroot + "/" + name, Origin::guess, true});
  add_beside(core_path);
  return candidates;
}

OpenedFile open_candidate(const Candidate& candidate, const FilePlaces& places, const ReadingDoor& door) {
  for (OpenedFile& opened : door.open_code(candidate.way)) {
    if (places.sysroot.empty() || opened.is_outside != candidate.is_in_sysroot) return std::move(opened);
  }
  return {};
}

bool is_newer(const struct stat& file, const struct stat& core) {
  return std::tie(file.st_mtim.tv_sec, file.st_mtim.tv_nsec) >
         std::tie(core.st_mtim.tv_sec, core.st_mtim.tv_nsec);
}

}  // namespace

bool MappedFile::has_code_at(std::uint64_t offset, Address page_size) const {
  return found.empty() || std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
           const AddressRange pages{page_start(segment.p_offset, page_size),
                                    segment.p_offset + segment.p_filesz};
           return is_code(segment) && pages.contains(offset);
         });
}

MappedFile find_mapped_file(const CoreFile& core, const std::string& core_path,
                            std::span<const Mapping> mappings, const FilePlaces& places,
                            const ReadingDoor& door, bool is_program) {
  constexpr std::string_view kDeleted = " (deleted)";
  std::string path = mappings[0].path;
  if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());

  std::string rejected, withheld;
  for (const Candidate& candidate : candidates_for(path, core_path, places, is_program)) {
    const Candidate::Origin origin = candidate.origin;
    const std::string way = (candidate.is_in_sysroot ? places.sysroot : "") + candidate.way;
    OpenedFile opened = open_candidate(candidate, places, door);
    if (withheld.empty() && !opened.refusal.empty()) withheld = way + " " + opened.refusal;
    const PiecewiseFile file(std::move(opened));
    if (!file) continue;
    const Match match = Comparison(core, mappings, file).result();
    // A small change leaves the headers as they were, so they convince only with something more.
    const bool is_vouched_for =
        origin == Candidate::Origin::user || (origin == Candidate::Origin::core && path == mappings[0].path &&
                                              !is_newer(file.status(), core.file().status()));
    if (match == Match::different || (match == Match::plausible && !is_vouched_for)) {
      log_decision("{} is not the code that the core has as {}", way, path);
      if (rejected.empty() && origin != Candidate::Origin::guess) rejected = way;
      continue;
    }
    log_decision("{} is the core's {}, by its {}", way, path,
                 match == Match::same_build ? "build ID" : "headers");
    std::string problem;
    if (match == Match::plausible) {
      problem =
          fmt::format("The core has no build ID to check {} by. Its names hold unless it was rebuilt.", way);
    } else if (!rejected.empty() && rejected != path) {
      problem = fmt::format("{} is not the build that ran, so {} was read in its place.", rejected, way);
    }
    return {candidate.module_path, candidate.way,        problem,
            file.status().st_dev,  file.status().st_ino, file.program_headers()};
  }
  std::string cause = withheld.empty() ? path + " is missing" : withheld;
  if (!rejected.empty()) cause = rejected + " is not the build that ran";
  return {.path = path,
          .problem = fmt::format("{}, so stacks end in it. Say where that build is with {}.", cause,
                                 is_program ? "--program FILE" : "--sysroot DIR")};
}

}  // namespace stackshot
