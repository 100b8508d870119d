#pragma once

#include <filesystem>

#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/stan/model_build.hpp"

namespace stackshot {

/// Where a built model's files are now. stanc names each as it was given, perhaps from another folder or on
/// another machine.
class ModelFiles {
 public:
  /// The arguments outlive this object. `header` is empty for a model without line information.
  ModelFiles(const LoadedModule& module, const ModelBuild& build, const SymbolOptions& options,
             std::filesystem::path header = {})
      : module_(&module), build_(&build), options_(&options), header_(std::move(header)) {}

  const ReadingDoor& door() const { return module_->door; }
  std::optional<std::string> read(const std::string& path) const;
  std::optional<std::string> find(const std::string& named) const;
  std::optional<std::string> find_model() const;

  /// What stanc needs to find the included files: one flag, or none.
  std::vector<std::string> include_flags() const;

 private:
  std::optional<std::string> find_moved(const std::string& named) const;

  const LoadedModule* module_;
  const ModelBuild* build_;
  const SymbolOptions* options_;
  std::filesystem::path header_;
};

}  // namespace stackshot
