#pragma once

#include <simdjson.h>

#include <cstddef>
#include <string>
#include <unordered_map>

#include "stackshot/recording/merge.hpp"
#include "stackshot/support/error.hpp"

namespace stackshot {

/// Of a file's JSON, whether or not it is compressed.
inline constexpr std::size_t kMostBytes = std::size_t{1} << 30;

inline constexpr const char* kNameARecording = "Name a .shot file that `stackshot record` wrote.";
inline constexpr const char* kCopyAgain = "Copy it again from where it was made, or record again.";

inline Error unreadable(const std::string& origin, const std::string& cause, const std::string& remedy) {
  return {"cannot read " + origin + ": " + cause, remedy};
}

/// The lines of source that earlier files gave. Ranks have most of theirs in common.
class KnownLines {
 public:
  /// By line number. Those past its end are not known.
  const std::vector<bool>& of(const SourceFile& file) { return lines_[file.path][file.checksum]; }
  void add(const std::vector<SourceFile>& files);

 private:
  std::unordered_map<std::string, std::map<std::optional<std::uint32_t>, std::vector<bool>>> lines_;
};

/// Reads files that are to be merged, one after another. To allocate and free a file's thousands of strings
/// takes longer than to parse it, so each result is written over the last, and lacks the lines of source that
/// an earlier one had. Both calls throw Error.
class RecordingReader {
 public:
  Merged& load(const std::string& path);
  /// The bytes may be compressed.
  Merged& parse(std::string bytes, const std::string& origin);

 private:
  simdjson::dom::element parse_json(const std::string& origin);

  std::string text_;
  simdjson::dom::parser parser_;
  KnownLines known_lines_;
  Merged result_;
};

/// Why a text is not JSON that could be a recording.
Error diagnose(std::string_view text, const std::string& origin);

inline constexpr int kMostNesting = 32;

}  // namespace stackshot
