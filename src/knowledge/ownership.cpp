#include "stackshot/knowledge/ownership.hpp"

#include <algorithm>
#include <set>

#include "stackshot/knowledge/libraries.hpp"
#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/knowledge/stan.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

/// Where headers and libraries are installed, and where toolchains and distributions were built.
/// /usr/src and /opt as a whole are not among them: containers keep the user's project there.
/// Only Julia's own files have relative paths.
bool is_installed(std::string_view path) {
  static const Pattern installed(
      R"(^/(usr/(local/)?(include|lib\w*|share|[\w-]+-linux-\w+)|usr/src/(debug|glibc|rustc)[^/]*|lib\w*)/)"
      R"(|^/(nix|gnu)/store/|^/(snap|rustc|rust/deps|builddir/build|build/reproducible-path)/)"
      R"(|^/build/[^/]+-\w{6}/|^/opt/(rh|intel|nvidia|rocm[^/]*|cray|ohpc)/|^/opt/[^/]+/(include|lib|lib64)/)"
      R"(|/\.?((ana|mini)?conda\d?|(mini|mamba)forge\d?|(micro)?mamba|pixi|linuxbrew)/|/\.(pyenv|rbenv|nvm|asdf)/)"
      R"(|/(conda-bld|feedstock_root|[\w]+-conda[\w-]*-linux-gnu|spack-stage[^/]*|opt/spack|easybuild)/)"
      R"(|/(\.conan2?|vcpkg(_installed)?|\.cargo|\.rustup|(site|dist)-packages|node_modules)/)"
      R"(|/(include|lib|lib64)/python3[.\d]*t?/|/R/((site-)?library|include|[\w-]+-library)/|/renv/(library|cache)/)"
      R"(|^/usr/local/src/conda/|/share/julia/|/\.julia/packages/|^[^/].*\.jl$)"
      R"(|(^|/)(include/c\+\+|lib(64)?/(gcc|clang)|libstdc\+\+-v3|libgcc|libgfortran|libgomp|sysdeps)/)"
      R"(|/fortranobject\.c$|/include/pybind11/)"
      R"(|(^|/)(Eigen/src|include/(eigen3|boost)|boost[_-][\d._]+)/)");
  return installed.matches(path) || is_stan_library_source(path) || is_script_library(path);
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

/// What a package installs to start itself, such as bin/pytest.
bool is_launcher_script(std::string_view path, const Module& interpreter) {
  static const Pattern command(R"(/s?bin/[^/.]+$)");
  static const Pattern shared_folder(R"(^/usr/(local/)?s?bin/|/\.?v?env/bin/)");
  const auto folder = [](std::string_view file) { return file.substr(0, file.rfind('/')); };
  return command.matches(path) && (shared_folder.matches(path) || folder(path) == folder(interpreter.path));
}

/// The files that define a main program, and the scripts that were started. No folder above one is vendored,
/// whatever its name.
std::set<std::string_view> main_files(const Recording& recording) {
  std::set<std::string_view> paths;
  for (const Function& function : recording.functions) {
    if (function.name == "main" && function.file) paths.insert(recording.files[*function.file].path);
  }
  const auto file_of_script = [&](Id frame) {
    const Function& function = recording.functions[recording.frames[frame].function];
    return is_script(function.language) ? function.file : std::nullopt;
  };
  std::set<Id> started;
  for (const Stack& stack : recording.stacks) {
    const auto outermost = std::find_if(stack.frames.rbegin(), stack.frames.rend(), file_of_script);
    if (outermost != stack.frames.rend()) started.insert(*file_of_script(*outermost));
  }
  for (const Id file : started) {
    if (!is_installed(recording.files[file].path)) paths.insert(recording.files[file].path);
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
  own_files.reserve(recording.files.size());
  for (const SourceFile& file : recording.files) own_files.push_back(is_own(file.path));
  std::vector<bool> installed_modules;
  installed_modules.reserve(recording.modules.size());
  for (const Module& module : recording.modules) {
    installed_modules.push_back(is_installed(module.path) || module.path.starts_with("/usr/bin/") ||
                                module.path.starts_with("/usr/sbin/"));
  }

  const auto is_own_frame = [&](const Frame& frame) -> bool {
    const Function& function = recording.functions[frame.function];
    if (function.language == Language::stan && mine.empty()) return true;
    if (is_script(function.language)) {
      // R knows no file for the user's functions unless it is told to keep their source.
      if (!function.file)
        return mine.empty() && function.language == Language::r && function.name != kUnknownFrames &&
               function.name != kGarbageCollector;
      return own_files[*function.file] &&
             (!mine.empty() ||
              !is_launcher_script(recording.files[*function.file].path, recording.module_of(frame)));
    }
    if (!frame.file || !own_files[*frame.file]) return false;
    // A distribution's debug information names files such as ./malloc/malloc.c, which are nowhere.
    const bool is_packaged = (installed_modules[function.module] || frame.role == FrameRole::interpreter) &&
                             !recording.files[*frame.file].checksum;
    return !mine.empty() || !is_packaged;
  };
  std::vector<bool> own(recording.frames.size());
  std::transform(recording.frames.begin(), recording.frames.end(), own.begin(), is_own_frame);
  return own;
}

}  // namespace stackshot
