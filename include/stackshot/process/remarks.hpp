#pragma once

#include <map>
#include <set>
#include <string>

namespace stackshot {

/// What is learned in passing while a process is read, and belongs in its recording.
struct Remarks {
  std::set<std::string> notes;  // Sentences for every reader of the report.
  std::map<std::string, std::string>
      sources;  // By path, the text of source that is not on disk, or will not stay.
};

}  // namespace stackshot
