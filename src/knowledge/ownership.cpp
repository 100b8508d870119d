#include "stackshot/knowledge/ownership.hpp"

#include <algorithm>
#include <set>

#include "stackshot/knowledge/stan.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

/// Where headers and libraries are installed, and where toolchains and distributions were built.
/// /usr/src and /opt as a whole are not among them: containers keep the user's project there.
bool is_installed(std::string_view path) {
  static const Pattern installed(
      R"(^/(usr/(local/)?(include|lib\w*|share|[\w-]+-linux-\w+)|usr/src/(debug|glibc|rustc)[^/]*|lib\w*)/)"
      R"(|^/(nix|gnu)/store/|^/(snap|rustc|rust/deps|builddir/build|build/reproducible-path)/)"
      R"(|^/build/[^/]+-\w{6}/|^/opt/(rh|intel|nvidia|rocm[^/]*|cray|ohpc)/|^/opt/[^/]+/(include|lib|lib64)/)"
      R"(|/\.?((ana|mini)?conda\d?|(mini|mamba)forge\d?|(micro)?mamba|pixi|linuxbrew)/|/\.(pyenv|rbenv|nvm|asdf)/)"
      R"(|/(conda-bld|feedstock_root|[\w]+-conda[\w-]*-linux-gnu|spack-stage[^/]*|opt/spack|easybuild)/)"
      R"(|/(\.conan2?|vcpkg(_installed)?|\.cargo|\.rustup|(site|dist)-packages|node_modules)/)"
      R"(|(^|/)(include/c\+\+|lib(64)?/(gcc|clang)|libstdc\+\+-v3|libgcc|libgfortran|libgomp|sysdeps)/)"
      R"(|(^|/)(Eigen/src|include/(eigen3|boost)|boost[_-][\d._]+)/)");
  return installed.matches(path) || is_stan_library_source(path);
}

bool is_vendored(std::string_view path) {
  static const Pattern vendored(
      R"((?i)(^|/)((third|3rd)[_-]?party|vendor(ed)?|extern(als?)?|externalpackages|_?deps|subprojects)/)");
  return vendored.matches(path);
}

/// The include folders of prefixes that have their own compiler runtime, as a conda environment does
/// under any name.
std::set<std::string> toolchain_include_folders(const Recording& recording) {
  static const Pattern runtime(R"(/lib/lib(stdc\+\+|gcc_s|gfortran|gomp)\.so[.\d]*$)");
  std::set<std::string> folders;
  for (const Module& module : recording.modules) {
    if (runtime.matches(module.path)) {
      folders.insert(module.path.substr(0, module.path.rfind("/lib/")) + "/include/");
    }
  }
  return folders;
}

/// The files that define a main program. No folder above one is vendored, whatever its name.
std::set<std::string_view> main_files(const Recording& recording) {
  std::set<std::string_view> paths;
  for (const Function& function : recording.functions) {
    if (function.name == "main" && function.file) paths.insert(recording.files[*function.file].path);
  }
  return paths;
}

std::string_view below_common_folder(std::string_view path, const std::set<std::string_view>& others) {
  std::size_t start = 0;
  for (const std::string_view other : others) {
    const auto common = static_cast<std::size_t>(std::ranges::mismatch(path, other).in1 - path.begin());
    start = std::max(start, path.substr(0, common).rfind('/') + 1);
  }
  return path.substr(start);
}

}  // namespace

std::vector<bool> find_own_frames(const Recording& recording, const std::vector<Pattern>& mine) {
  const auto include_folders = toolchain_include_folders(recording);
  const auto generated = generated_stan_headers(recording);
  const auto mains = main_files(recording);
  const auto is_own = [&](const std::string& path) {
    if (!mine.empty()) return any_matches(mine, path);
    if (is_stan_model(path)) return true;
    if (generated.contains(std::string(base_name(path)))) return false;
    return !is_installed(path) && !is_vendored(below_common_folder(path, mains)) &&
           std::ranges::none_of(include_folders,
                                [&](const auto& folder) { return path.starts_with(folder); });
  };
  std::vector<bool> own_files;
  for (const SourceFile& file : recording.files) own_files.push_back(is_own(file.path));
  std::vector<bool> installed_modules;
  for (const Module& module : recording.modules) {
    installed_modules.push_back(is_installed(module.path) || module.path.starts_with("/usr/bin/") ||
                                module.path.starts_with("/usr/sbin/"));
  }

  std::vector<bool> own;
  for (const Frame& frame : recording.frames) {
    if (!frame.file || !own_files[*frame.file]) {
      own.push_back(false);
      continue;
    }
    // A distribution's debug information names files such as ./malloc/malloc.c, which are nowhere.
    const bool is_packaged = installed_modules[recording.functions[frame.function].module] &&
                             !recording.files[*frame.file].checksum;
    own.push_back(!mine.empty() || !is_packaged);
  }
  return own;
}

}  // namespace stackshot
