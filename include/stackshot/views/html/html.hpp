#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {

/// The report as one file that needs no other. `options` are the words that chose what counts.
std::string report_html(const Profile& profile, const TextStyle& style, const std::string& options);

/// Whether report_html wrote this.
bool is_report_html(std::string_view text);

/// Whether it wrote this from these samples and options.
bool is_report_of(std::string_view text, const Recording& recording, const std::string& options);

/// One recording in an index. It keeps no samples, so that thousands can be listed.
struct IndexEntry {
  struct Link {
    std::string label;
    std::string path;  // From the index's folder.
  };

  std::string name;
  std::string report;  // The path of its page from the index's folder, or empty.
  std::vector<Link> files;
  std::string problem;  // Why it could not be read, or empty.
  double seconds = 0;
  bool whole_run = false;
  std::size_t samples = 0;
  std::vector<std::string> findings;
};

/// Fills in what the profile tells.
void summarize(const Profile& analysed, IndexEntry& entry);

/// The longest run first.
std::string index_html(std::vector<IndexEntry> entries);

}  // namespace stackshot
