#include "stackshot/analysis/screen/autodiff.hpp"

#include <algorithm>
#include <span>

#include "stackshot/analysis/profile/tally.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/stan.hpp"

namespace stackshot {
namespace {

constexpr std::string_view kOtherOperator = "(other)";

const Function& function_at(const Profile& profile, const Path& path, std::size_t index) {
  return profile.recording.functions[*profile.sites[path.sites[index]].function];
}

const std::string& plain_name_at(const Profile& profile, const Path& path, std::size_t index) {
  return profile.names[*profile.sites[path.sites[index]].function].plain;
}

/// The outermost operator among the frames inside `end`.
std::string operator_inside(const Profile& profile, const Path& path, std::size_t end) {
  for (std::size_t index = end; index-- > 0;) {
    if (std::string name = stan_operator(function_at(profile, path, index).name); !name.empty()) return name;
  }
  return std::string(kOtherOperator);
}

/// The lines that these traces may be of, the most often named first.
std::vector<Id> candidate_sites(const Profile& profile, const std::vector<Id>& traces) {
  Tally<Id> lines;
  for (const Id trace : traces) {
    for (const Id frame : profile.recording.stacks[profile.path_of(profile.traces[trace]).stack].candidates)
      lines.add(profile.site_of_frame[frame], trace);
  }
  std::vector<Id> sites;
  for (const auto& line : lines.ranked(profile)) sites.push_back(line.key);
  return sites;
}

bool is_model_without_lines(const Profile& profile) {
  const Recording& recording = profile.recording;
  const auto is_generated = [](const Function& function) { return is_generated_by_stanc(function.name); };
  const auto is_model = [](const SourceFile& file) { return is_stan_model(file.path); };
  return std::ranges::any_of(recording.functions, is_generated) &&
         std::ranges::count(recording.functions, Language::stan, &Function::language) == 0 &&
         std::ranges::none_of(recording.files, is_model);
}

}  // namespace

std::string reverse_call_name(const Profile& profile, const Path& path, std::size_t first) {
  const std::string name = operator_inside(profile, path, first + 1);
  if (name == kOtherOperator) return "other steps (reverse)";
  return (name == kStanDistributions ? "distribution" : name) + " (reverse)";
}

StanRun::StanRun(const Profile& profile) : profile_(profile) {
  const bool lacks_lines = is_model_without_lines(profile);
  for (const Site& site : profile.sites) {
    gradients_.push_back(stan_gradient(profile.recording.functions[*site.function].name));
    has_gradient_ = has_gradient_ || gradients_.back() != StanGradient::none;
    if (lacks_lines) parts_.push_back(stan_part(profile.names[*site.function].plain));
  }
}

std::optional<std::string> StanRun::reverse_step(const Path& path) const {
  if (!has_gradient_) return std::nullopt;
  const auto is_gradient = [&](Id site) { return gradients_[site] != StanGradient::none; };
  const auto gradient = std::ranges::find_if(path.sites, is_gradient);
  const auto index = static_cast<std::size_t>(gradient - path.sites.begin());
  if (gradient == path.sites.end() || library_depth(profile_, path) < index) return std::nullopt;
  for (std::size_t at = 0; at < path.sites.size(); ++at) {
    const Function& function = function_at(profile_, path, at);
    if (function.language == Language::stan || (at > index && is_in_solver(path, index, at)))
      return std::nullopt;
  }
  // CmdStan's main.o has no debug information, so there the loop is lost inside its caller.
  const bool is_loop = gradients_[*gradient] == StanGradient::loop;
  const bool holds_loop = gradients_[*gradient] == StanGradient::whole && !profile_.sites[*gradient].file;
  if (index == 0) return is_loop || holds_loop ? std::optional("(the loop over all steps)") : std::nullopt;
  const bool is_step = is_loop || plain_name_at(profile_, path, index - 1).ends_with("::chain") ||
                       (gradients_[*gradient] == StanGradient::whole &&
                        !stan_operator(function_at(profile_, path, index - 1).name).empty());
  return is_step ? std::optional(operator_inside(profile_, path, index)) : std::nullopt;
}

/// Whether the frame `outer` is the model's code, and has led to a gradient that is not a slice's.
bool StanRun::is_in_solver(const Path& path, std::size_t gradient, std::size_t outer) const {
  const auto is_slice = [&](Id site) { return gradients_[site] == StanGradient::slice; };
  return is_generated_by_stanc(plain_name_at(profile_, path, outer)) &&
         std::ranges::none_of(std::span(path.sites).subspan(gradient, outer - gradient), is_slice);
}

/// The outermost function inside `end` that the model's author knows by name.
std::string StanRun::first_call(const Path& path, std::size_t end) const {
  for (std::size_t index = end; index-- > 0;) {
    if (std::string name = stan_name(function_at(profile_, path, index).name); !name.empty()) return name;
  }
  return {};
}

std::optional<std::size_t> StanRun::part_entry(const Path& path) const {
  for (std::size_t index = 0; index < path.sites.size() && !parts_.empty(); ++index) {
    if (parts_[path.sites[index]]) return index;
  }
  return std::nullopt;
}

bool StanRun::covers(const Path& path) const { return part_entry(path) || reverse_step(path); }

std::optional<std::pair<std::string_view, std::string>> StanRun::block_of(const Path& path) const {
  if (!parts_.empty() && reverse_step(path)) return std::pair(kStanReversePass, std::string());
  const std::optional<std::size_t> entry = part_entry(path);
  if (!entry) return std::nullopt;
  return std::pair(*parts_[path.sites[*entry]], first_call(path, *entry));
}

void StanRun::add_blocks(std::vector<ScreenRow>& rows) const {
  Tally<std::string_view> parts;
  std::map<std::string_view, Tally<std::string>> calls;
  for (Id trace = 0; trace < profile_.traces.size(); ++trace) {
    const auto block = block_of(profile_.path_of(profile_.traces[trace]));
    if (block) parts.add(block->first, trace);
    if (block && !block->second.empty()) calls[block->first].add(block->second, trace);
  }
  for (const auto& part : parts.ranked(profile_)) {
    if (!is_seen_enough(profile_, part.share)) break;
    rows.push_back(labelled_row(std::string(part.key), part.share, part.traces));
    for (const auto& call : calls[part.key].ranked(profile_)) {
      if (is_seen_enough(profile_, call.share))
        rows.back().calls.push_back({{call.key, call.share, call.traces}});
    }
  }
}

void StanRun::add_rows(Screen& screen) const {
  std::vector<Id> traces;
  Tally<std::string> operators;
  for (Id trace = 0; trace < profile_.traces.size(); ++trace) {
    if (const auto step = reverse_step(profile_.path_of(profile_.traces[trace]))) {
      traces.push_back(trace);
      operators.add(*step, trace);
    }
  }
  screen.reverse_pass = {"reverse pass", profile_.share_of(traces), traces};
  for (const auto& entry : operators.ranked(profile_)) {
    if (!is_seen_enough(profile_, entry.share)) continue;
    screen.operators.push_back(labelled_row(entry.key, entry.share, entry.traces));
    screen.operators.back().candidates = candidate_sites(profile_, entry.traces);
  }
  if (!parts_.empty()) add_blocks(screen.blocks);
}

}  // namespace stackshot
