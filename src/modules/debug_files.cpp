#include "stackshot/modules/debug_files.hpp"

#include <fmt/format.h>
#include <lzma.h>

#include <array>
#include <filesystem>

#include "stackshot/modules/debuginfod.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostMiniBytes = std::size_t{256} << 20;

std::string_view stored_bytes(const ElfFile& file, std::string_view name) {
  const Section* section = file.section(name);
  return section != nullptr ? section->bytes : std::string_view();
}

struct Wanted {
  std::string build_id;
  std::string name;  // From a debug link: a file's name, or a path.
  std::optional<std::uint32_t> checksum;
  fs::path beside;  // The folder of the file that holds the link.
};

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
  for (const std::string& folder : folders) {
    for (const char* ending : {"", ".debug"}) {
      paths.push_back(folder + (wanted.beside / wanted.name).string() + ending);
      paths.push_back(fmt::format("{}/{}{}", folder, base_name(wanted.name), ending));
    }
  }
  return paths;
}

bool belongs(const ElfFile& file, const Wanted& wanted) {
  if (!wanted.build_id.empty()) return file.build_id() == wanted.build_id;
  return wanted.checksum && checksum(file.bytes()) == *wanted.checksum;
}

struct Found {
  std::unique_ptr<ElfFile> file;
  fs::path folder;
};

/// The first file with DWARF, or else the first with symbols.
Found find(const Wanted& wanted, const LoadedModule& module, const SymbolOptions& options) {
  Found best;
  const auto is_final = [&](std::unique_ptr<ElfFile> file, const std::string& path) {
    if (!file || !belongs(*file, wanted)) return false;
    const bool has_entries = has_dwarf(*file) || file->section(".debug_str") != nullptr;
    if (!has_entries && (best.file || file->section(".symtab") == nullptr)) return false;
    std::error_code ignored;
    best = {std::move(file), fs::weakly_canonical(path, ignored).parent_path()};
    return has_entries;
  };
  for (const std::string& path : candidates(wanted, options)) {
    for (const std::string& way : module.ways_to(path)) {
      if (is_final(ElfFile::open(way), path)) return best;
    }
  }
  if (options.debuginfod && !wanted.build_id.empty())
    is_final(ElfFile::open(fetch_debug_file(wanted.build_id, module.path).file), "");
  return best;
}

Wanted separate_file_of(const LoadedModule& module) {
  const fs::path path = module.path;
  Wanted wanted{module.elf->build_id(), path.filename(), std::nullopt, path.parent_path()};
  if (const std::string_view link = stored_bytes(*module.elf, ".gnu_debuglink");
      link.size() > sizeof(std::uint32_t)) {
    wanted.name = ByteReader(link).c_string();
    wanted.checksum = value_at<std::uint32_t>(link, link.size() - sizeof(std::uint32_t));
  }
  return wanted;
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

DebugFiles find_debug_files(const LoadedModule& module, const SymbolOptions& options) {
  Found separate{nullptr, fs::path(module.path).parent_path()};
  if (!has_dwarf(*module.elf)) separate = find(separate_file_of(module), module, options);
  DebugFiles files{std::move(separate.file)};

  ByteReader link(stored_bytes(files.separate ? *files.separate : *module.elf, ".gnu_debugaltlink"));
  if (const std::string name(link.c_string()); !name.empty()) {
    files.shared = find({to_hex(link.rest()), name, std::nullopt, separate.folder}, module, options).file;
  }
  if (const std::string_view packed = stored_bytes(*module.elf, ".gnu_debugdata");
      !packed.empty() && !files.separate) {
    files.mini = ElfFile::from_image(decompress_xz(packed));
  }
  return files;
}

}  // namespace stackshot
