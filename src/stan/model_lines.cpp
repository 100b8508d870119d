#include "stackshot/stan/model_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "stackshot/debuginfo/sources.hpp"
#include "stackshot/knowledge/stan.hpp"
#include "stackshot/stan/generated_header.hpp"
#include "stackshot/stan/model_files.hpp"
#include "stackshot/stan/rstan.hpp"
#include "stackshot/stan/stanc.hpp"
#include "stackshot/support/interner.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

namespace fs = std::filesystem;

void add_note(Recording& recording, const std::string& note) {
  if (std::ranges::count(recording.notes, note) == 0) recording.notes.push_back(note);
}

/// One generated header, and the module that it was compiled into.
class Model {
 public:
  Model(Recording& recording, Id module, Id header, std::string name, const LoadedModule& loaded,
        const SymbolOptions& options)
      : recording_(recording),
        module_(module),
        header_file_(header),
        header_path_(recording.files[header].path),
        name_(std::move(name)),
        options_(options),
        build_(loaded.elf && loaded.elf->is_intact() ? ModelBuild(*loaded.elf) : ModelBuild()),
        files_(loaded, build_, options, header_path_) {}

  void map(OperatorUses& uses) {
    const std::optional<std::string> text = header_text();
    if (!text) return;
    const GeneratedHeader header = read_generated_header(*text);
    if (is_rstan()) find_rstan_model(header);
    for (Frame& frame : recording_.frames) {
      if (frame.file != header_file_ || recording_.functions[frame.function].module != module_) continue;
      const auto found = header.statements.find(frame.line);
      if (found == header.statements.end()) continue;
      const Frame moved = frame_for(found->second, header);
      std::tie(frame.function, frame.file, frame.line) = std::tie(moved.function, moved.file, moved.line);
    }
    for (const auto& [place, line] : header.lines) {
      for (const std::string& name : stan_operators_in(line.code))
        uses.emplace(name, frame_for(place, header));
    }
  }

 private:
  bool is_rstan() const { return !build_.model.empty() && !is_stan_model(build_.model); }

  std::optional<std::string> header_text() {
    auto text = files_.read(header_path_);
    if (text && fits(*text)) return text;
    RemadeHeader remade{.problem = "the model's own file was not found. Put that beside the program"};
    if (is_rstan()) {
      remade.problem =
          "RStan keeps that only in the session that compiles it. Do not load the model from an .rds file";
    } else if (const auto model = files_.find_model()) {
      std::vector<std::string> flags = files_.include_flags();
      // The name's length decides where stanc breaks lines.
      flags.push_back("--name=" + name_);
      remade = remake_header(*model, flags, build_.version, options_.stanc, files_.door(),
                             [&](const std::string& one) { return fits(one); });
    }
    if (!remade.text) {
      add_note(recording_, fmt::format("The Stan model's lines cannot be shown: {} is {}, and {}.",
                                       header_path_.filename().string(),
                                       text ? "not the one that was compiled" : "missing", remade.problem));
    }
    return remade.text;
  }

  void find_rstan_model(const GeneratedHeader& header) {
    std::set<fs::path> paths = {map_source_path(build_.model, options_)};
    if (std::error_code error; paths.contains(build_.model)) {
      paths = {fs::current_path(error)};
      for (const Function& function : recording_.functions) {
        if (function.language == Language::r && function.file)
          paths.insert(fs::path(recording_.files[*function.file].path).parent_path());
      }
    }
    origins_ = find_rstan_lines(header.locations, paths, files_.door());
    if (!origins_.empty()) return;
    add_note(recording_,
             fmt::format("RStan's model is shown as {0}, whose line numbers leave out empty lines. Name its "
                         "file when you record, with --source-map {0}=FILE.",
                         build_.model));
  }

  /// The program has the header's table of places, and its debug information the line of each function.
  bool fits(const std::string& text) const {
    const std::vector<std::string> locations = read_generated_header(text).locations;
    const std::vector<std::string_view> lines = split_lines(text);
    const auto is_in_place = [&](const Function& function) {
      if (function.file != header_file_ || function.module != module_ || function.line == 0) return true;
      const std::string name = generated_stan_function(function.name);
      return name.empty() ||
             (function.line <= lines.size() && lines[function.line - 1].find(name) != std::string::npos);
    };
    return !locations.empty() && build_.has_locations(locations) &&
           std::ranges::all_of(recording_.functions, is_in_place);
  }

  Id file_for(const std::string& named) {
    const auto [known, is_new] = file_ids_.try_emplace(named);
    if (!is_new) return known->second;
    const std::string path = files_.find(named).value_or(map_source_path(named, options_));
    known->second = static_cast<Id>(std::ranges::find(recording_.files, path, &SourceFile::path) -
                                    recording_.files.begin());
    if (known->second == recording_.files.size()) recording_.files.push_back({path});
    return known->second;
  }

  /// The header has a statement once for each kind of number, and some again for output. They become one
  /// function, so that the line is one site.
  Frame frame_for(const ModelPlace& place, const GeneratedHeader& header) {
    const bool has_origin = place.line - 1 < origins_.size();
    const ModelPlace& origin = has_origin ? origins_[place.line - 1] : place;
    const Function function{.name = header.lines.at(place).owner,
                            .module = module_,
                            .file = file_for(origin.file),
                            .language = Language::stan};
    return {.function = functions_.intern(recording_.functions, function, [&] { return Function(function); }),
            .file = function.file,
            .line = origin.line,
            .role = FrameRole::reverse};
  }

  Recording& recording_;
  Id module_;
  Id header_file_;
  fs::path header_path_;
  std::string name_;
  const SymbolOptions& options_;
  ModelBuild build_;
  ModelFiles files_;
  std::vector<ModelPlace> origins_;     // Of the lines of RStan's text.
  std::map<std::string, Id> file_ids_;  // By the name that stanc gives.
  Interner<Function> functions_;
};

}  // namespace

OperatorUses map_stan_frames(Recording& recording, const std::map<Id, const LoadedModule*>& modules,
                             const SymbolOptions& options) {
  std::map<Id, std::map<Id, std::string>> headers;  // By module and file, the model's name.
  for (const Function& function : recording.functions) {
    if (!is_generated_by_stanc(function.name) || !modules.contains(function.module)) continue;
    std::map<Id, std::string>& files = headers[function.module];
    if (function.file && !generated_stan_function(function.name).empty())
      files.try_emplace(*function.file, stan_model_name(function.name));
  }
  OperatorUses uses;
  for (const auto& [module, files] : headers) {
    const LoadedModule& loaded = *modules.at(module);
    for (const auto& [header, name] : files)
      Model(recording, module, header, name, loaded, options).map(uses);
    const bool has_lines =
        std::ranges::any_of(recording.functions, [&, id = module](const Function& function) {
          return function.module == id && function.file && is_generated_by_stanc(function.name);
        });
    if (has_lines || !options.debug_info || !loaded.elf || !loaded.elf->is_intact()) continue;
    const ModelBuild build(*loaded.elf);
    add_note(recording, build.advice(loaded.path, ModelFiles(loaded, build, options).include_flags()));
  }
  return uses;
}

}  // namespace stackshot
