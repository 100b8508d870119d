#pragma once

// What stands beside a row's numbers. A name is never cut: the source gives way first, then the name's outer
// scopes if no other row would read the same, and then it goes on in the next line.

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {

/// Each part is printable, and may be empty.
struct RowTitle {
  std::string place;
  std::string name;
  std::string module;
  std::string source;
  bool is_mine = false;
};

RowTitle title_of(const Profile& profile, const ScreenRow& row);
RowTitle title_of(const Profile& profile, const WaitRow& row);

class RowTitles {
 public:
  /// `indent` is the width of the numbers.
  RowTitles(const std::vector<RowTitle>& titles, std::size_t indent, std::size_t width);

  void print(TextLines& out, const std::string& numbers, const RowTitle& title) const;

 private:
  std::string without_scopes(const RowTitle& title) const;

  std::size_t indent_;
  std::size_t room_;
  std::size_t source_column_ = 0;
  std::map<std::string, std::size_t> uses_;  // Of each place with its name without scopes.
};

}  // namespace stackshot
