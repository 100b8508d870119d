#pragma once

// What the JSON of rankings and that of samples share.

#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/support/json.hpp"
#include "stackshot/views/spill.hpp"

namespace stackshot {

inline constexpr int kJsonVersion = 1;

/// One object, whose lists are written an entry at a time.
class JsonWriter {
 public:
  JsonWriter(const Json& keys, const Spill& spill) : spill_(spill) { open_object(keys); }

  /// `keys` must not be empty, and a list must follow.
  void open_object(const Json& keys) {
    add_text(text_of(keys));
    text_.pop_back();
  }
  void open_list(std::string_view key) {
    text_ += fmt::format(R"(,"{}":[)", key);
    is_first_ = true;
  }
  void add(const Json& entry) { add_text(text_of(entry)); }
  void add_text(std::string_view entry) {
    spill_if_long(text_, spill_);
    if (!std::exchange(is_first_, false)) text_ += ',';
    text_ += entry;
  }
  void close(std::string_view brackets) {
    text_ += brackets;
    is_first_ = false;
  }
  std::string finish() { return text_ + "]}\n"; }

 private:
  const Spill& spill_;
  std::string text_;
  bool is_first_ = true;
};

/// Drops the digits that only summing put there, so that 64 of 100 is 0.64.
inline double tidy(double number) { return std::round(number * 1e9) / 1e9; }

/// A site with its `address`, `mine` and `source`.
Json described_site(const Profile& profile, Id id);
Json site_json(const Profile& profile, const Site& site);
Json process_json(const Process& process);
Json exit_json(const Process& process);

}  // namespace stackshot
