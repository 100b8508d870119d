#include "stackshot/support/ranges.hpp"

#include <random>

#include "harness/catch.hpp"

namespace stackshot {

TEST_CASE("among overlapping ranges an address finds the one that began last", "[symbols]") {
  struct Entry {
    AddressRange range;
    int number;
  };
  std::mt19937 random(4);
  for (int round = 0; round < 500; ++round) {
    std::vector<Entry> entries;
    for (int number = 0; number < 6; ++number) {
      const Address start = random() % 20;
      entries.push_back({{start, start + 1 + random() % 15}, number});
    }
    std::vector<Entry> table = entries;
    sort_by_range(table);
    for (Address address = 0; address < 40; ++address) {
      const Entry* expected = nullptr;
      for (const Entry& entry : entries) {
        if (entry.range.contains(address) &&
            (expected == nullptr || entry.range.start > expected->range.start))
          expected = &entry;
      }
      const Entry* found = find_by_range(table, address);
      REQUIRE((found != nullptr ? found->number : -1) == (expected != nullptr ? expected->number : -1));
    }
  }
}

}  // namespace stackshot
