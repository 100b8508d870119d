// Puts n keys into each of the C library's two kinds of table.

#include <search.h>

#include <cstdlib>
#include <vector>

#include "target.hpp"

int compare_keys(const void* first, const void* second) {
  return *static_cast<const int*>(first) - *static_cast<const int*>(second);
}

int main(int, char** argv) {
  std::vector<int> table(static_cast<std::size_t>(std::atol(argv[1])));
  std::size_t used = 0;
  void* tree = nullptr;
  for (int key = 0; used < table.size(); ++key) {
    void* entry = lsearch(&key, table.data(), &used, sizeof key, compare_keys);  // @linear
    tsearch(entry, &tree, compare_keys);
  }
  KEEP_FRAME();
}
