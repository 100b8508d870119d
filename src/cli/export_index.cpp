#include "export_index.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "stackshot/recording/file.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/views/html/html.hpp"

namespace stackshot::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostPageBytes = std::size_t{1} << 30;

fs::path beside(fs::path recording, const char* extension) {
  if (recording.extension() == ".shot") recording.replace_extension();
  return recording += extension;
}

/// Throws Error where something else has the page's name.
bool needs_writing(const fs::path& page, const fs::path& recording, const fs::path& index) {
  if (fs::weakly_canonical(page) != index) {
    if (!fs::exists(page)) return true;
    if (is_report_html(read_file(page, kMostPageBytes).value_or(""))) {
      return fs::last_write_time(page) < fs::last_write_time(recording);
    }
  }
  throw Error(
      fmt::format("{} is taken by another page, so {} gets no report", page.string(), recording.string()),
      "Rename one of the two.");
}

void warn(const Error& error) { tell(fmt::format("warning: {}", error.what()), error.remedy()); }

}  // namespace

std::string export_index(const std::vector<std::string>& recordings, const std::string& output,
                         const Selection& selection,
                         const std::function<std::string(const Profile&)>& report) {
  const fs::path index = fs::weakly_canonical(fs::absolute(output));
  const auto from_index = [&](const fs::path& path) {
    return fs::proximate(fs::absolute(path), index.parent_path()).string();
  };

  std::vector<IndexEntry> entries;
  for (const std::string& path : recordings) {
    IndexEntry& entry = entries.emplace_back(IndexEntry{.name = beside(path, "").filename()});
    Recording recording;
    try {
      recording = load(path);
    } catch (const Error& error) {
      warn(error);
      entry.problem = error.what();
      continue;
    }
    const Profile profile = analyze(recording, selection);
    summarize(profile, entry);
    try {
      const fs::path page = beside(fs::absolute(path), ".html");
      if (needs_writing(page, path, index)) write_atomically(page, report(profile));
      entry.report = from_index(page);
    } catch (const Error& error) {
      warn(error);
    }
    for (const auto& [label, file] :
         {std::pair("text", beside(path, ".txt")), {"graph", beside(path, ".svg")}, {"recording", path}}) {
      if (fs::exists(file)) entry.files.push_back({label, from_index(file)});
    }
  }
  if (std::ranges::none_of(entries, [](const IndexEntry& entry) { return entry.problem.empty(); })) {
    throw Error("there is no readable recording to list", "Name recordings that `stackshot record` wrote.");
  }
  return index_html(std::move(entries));
}

}  // namespace stackshot::cli
