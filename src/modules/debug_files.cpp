#include "stackshot/modules/debug_files.hpp"

#include <fmt/format.h>
#include <lzma.h>

#include <array>
#include <filesystem>

#include "stackshot/modules/debug_sections.hpp"
#include "stackshot/modules/debuginfod.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostMiniBytes = std::size_t{256} << 20;

struct Wanted {
  std::string build_id;
  std::string name;  // From a debug link: a file's name, or a path.
  std::optional<std::uint32_t> checksum;
  fs::path beside;  // The folder of the file that holds the link.
};

/// The places of gdb's manual, "Debugging Information in Separate Files".
std::vector<std::string> candidates(const Wanted& wanted, const SymbolOptions& options) {
  std::vector<std::string> paths;
  std::vector<std::string> folders = options.debug_folders;
  folders.emplace_back("/usr/lib/debug");
  for (const std::string& folder : folders) {
    if (wanted.build_id.size() <= 2) continue;
    paths.push_back(fmt::format("{}/.build-id/{}/{}.debug", folder, wanted.build_id.substr(0, 2),
                                wanted.build_id.substr(2)));
  }
  paths.push_back(wanted.beside / wanted.name);
  paths.push_back(wanted.beside / ".debug" / wanted.name);
  if (!wanted.name.ends_with(".debug")) paths.push_back(wanted.beside / (wanted.name + ".debug"));
  for (const std::string& folder : folders) {
    if (wanted.name.starts_with('.')) paths.push_back(fmt::format("{}/{}", folder, wanted.name));
    for (const char* ending : {"", ".debug"}) {
      paths.push_back(folder + (wanted.beside / wanted.name).string() + ending);
      paths.push_back(fmt::format("{}/{}{}", folder, base_name(wanted.name), ending));
    }
  }
  return paths;
}

/// DWARF 5, section 7.3.6. A file and its supplement hold the same checksum.
struct Supplement {
  bool is_this_file = false;
  std::string name;
  std::string checksum;
};

Supplement supplement_of(const ElfFile& file) {
  DebugSections sections(file);
  ByteReader reader(sections.get(".debug_sup"));
  reader.read<std::uint16_t>();  // The version.
  Supplement supplement{reader.read<std::uint8_t>() != 0, std::string(reader.c_string())};
  supplement.checksum = to_hex(reader.take(reader.uleb128()));
  return supplement;
}

bool belongs(const ElfFile& file, const Wanted& wanted) {
  if (wanted.build_id.empty()) return wanted.checksum && checksum(file.bytes()) == *wanted.checksum;
  if (file.build_id() == wanted.build_id) return true;
  const Supplement supplement = supplement_of(file);
  return supplement.is_this_file && supplement.checksum == wanted.build_id;
}

bool has_entries(const ElfFile& file) { return has_dwarf(file) || file.section(".debug_str") != nullptr; }

std::string fault_of(const ElfFile& file, const Wanted& wanted) {
  // The section headers come last in a file.
  if (file.sections().empty()) return "is cut short";
  if (belongs(file, wanted)) return "";
  return wanted.build_id.empty() && !wanted.checksum
             ? "has no build ID or debug link to prove that it belongs"
             : "is from another build";
}

FoundElf read_elf(OpenedFile opened) {
  FoundElf found{ElfFile::open(std::move(opened.file)), opened.refusal, opened.path, opened.is_outside};
  if (!found.file && found.fault.empty()) found.fault = "is damaged, or is no ELF file of this machine";
  return found;
}

/// The first file with DWARF, or else the first with symbols.
DebugFiles find(const Wanted& wanted, const LoadedModule& module, const SymbolOptions& options) {
  DebugFiles best;
  const auto is_final = [&](FoundElf found, const std::string& path) {
    auto& file = found.file;
    if (const std::string fault = file ? fault_of(*file, wanted) : found.fault; !fault.empty()) {
      log_decision("{}: {} {}", module.path, path, fault);
      // The host's file of a container's name is expected to be another.
      const bool is_expected = found.is_outside && file;
      if (best.problem.empty() && !is_expected) best.problem = fmt::format("{} {}", path, fault);
      return false;
    }
    if (!file || (!has_entries(*file) && (best.separate || file->section(".symtab") == nullptr)))
      return false;
    log_decision("{}: using the debug file {}", module.path, path);
    best = {.separate = std::move(file), .path = found.real_path};
    return has_entries(*best.separate);
  };
  for (const std::string& path : candidates(wanted, options)) {
    if (path == module.path) continue;
    for (FoundElf& found : open_elf_files(module.door, path)) {
      if (is_final(std::move(found), path)) return best;
    }
  }
  if (options.debuginfod && !wanted.build_id.empty()) {
    Fetched fetched = fetch_debug_file(wanted.build_id, module.path);
    best.server_failure = fetched.failure;
    if (fetched.file)
      is_final(read_elf({.file = std::move(fetched.file), .path = module.path}), "debuginfod's file");
  }
  if (!best.separate) log_decision("{}: found no debug file {} by name or ID", module.path, wanted.name);
  return best;
}

Wanted separate_file_of(const LoadedModule& module) {
  const fs::path path = module.path;
  Wanted wanted{module.elf->build_id(), path.filename(), std::nullopt, path.parent_path()};
  DebugSections sections(*module.elf);
  if (const std::string_view link = sections.get(".gnu_debuglink"); link.size() > sizeof(std::uint32_t)) {
    wanted.name = ByteReader(link).c_string();
    wanted.checksum = value_at<std::uint32_t>(link, link.size() - sizeof(std::uint32_t));
  }
  return wanted;
}

/// Its name is empty where the file needs no other.
Wanted shared_file_of(const ElfFile& file, const fs::path& folder) {
  DebugSections sections(file);
  ByteReader link(sections.get(".gnu_debugaltlink"));
  if (const std::string name(link.c_string()); !name.empty())
    return {to_hex(link.rest()), name, std::nullopt, folder};
  const Supplement supplement = supplement_of(file);
  return {supplement.checksum, supplement.name, std::nullopt, folder};
}

void add_shared_file(DebugFiles& files, const ElfFile& with_dwarf, const LoadedModule& module,
                     const SymbolOptions& options) {
  const Wanted wanted = shared_file_of(with_dwarf, fs::path(files.path).parent_path());
  // strip leaves the link in a file that no longer needs it.
  if (wanted.name.empty() || !has_dwarf(with_dwarf)) return;
  DebugFiles found = find(wanted, module, options);
  files.shared = std::move(found.separate);
  if (files.shared) return;
  files.server_failure = found.server_failure;
  files.problem =
      found.problem.empty() ? fmt::format("dwz's common file {} is missing", wanted.name) : found.problem;
}

std::string decompress_xz(std::string_view packed) {
  std::string bytes;
  lzma_stream stream = LZMA_STREAM_INIT;
  lzma_ret result = ::lzma_stream_decoder(&stream, kMostMiniBytes, 0);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  while (result == LZMA_OK && bytes.size() < kMostMiniBytes) {
    std::array<std::uint8_t, 65536> block;
    stream.next_out = block.data();
    stream.avail_out = block.size();
    result = ::lzma_code(&stream, LZMA_FINISH);
    bytes.append(block.data(), stream.next_out);
  }
  ::lzma_end(&stream);
  return result == LZMA_STREAM_END ? bytes : std::string();
}

}  // namespace

bool has_dwarf(const ElfFile& file) {
  const Section* entries = file.section(".debug_info");
  return (entries != nullptr && !entries->bytes.empty()) || file.section(".zdebug_info") != nullptr;
}

std::vector<FoundElf> open_elf_files(const ReadingDoor& door, const std::string& path) {
  std::vector<FoundElf> files;
  for (OpenedFile& opened : door.open_code(path)) files.push_back(read_elf(std::move(opened)));
  return files;
}

DebugFiles find_debug_files(const LoadedModule& module, const SymbolOptions& options) {
  DebugFiles files;
  if (has_dwarf(*module.elf)) {
    log_decision("{}: has debug information of its own", module.path);
  } else {
    files = find(separate_file_of(module), module, options);
  }
  if (!files.separate) files.path = module.path;
  add_shared_file(files, files.with_dwarf(module), module, options);
  return files;
}

DebugFiles find_by_build_id(const LoadedModule& module, const std::string& build_id,
                            const SymbolOptions& options) {
  const std::string& path = module.path;
  const Wanted wanted{build_id, std::string(base_name(path)), std::nullopt, fs::path(path).parent_path()};
  DebugFiles found = find(wanted, module, options);
  // Without the module there is no debug link to tell the file's name.
  for (const std::string& folder : options.debug_folders) {
    for (const std::string& name : module.door.list(folder, SIZE_MAX, Holding::code)) {
      if (found.separate) break;
      for (FoundElf& one : open_elf_files(module.door, fs::path(folder) / name)) {
        if (one.file && one.file->build_id() == build_id)
          found = {.separate = std::move(one.file), .path = fs::path(folder) / name};
      }
    }
  }
  return found;
}

std::unique_ptr<ElfFile> mini_debug_file(const ElfFile& file) {
  const Section* packed = file.section(".gnu_debugdata");
  return packed != nullptr ? ElfFile::from_image(decompress_xz(packed->bytes)) : nullptr;
}

}  // namespace stackshot
