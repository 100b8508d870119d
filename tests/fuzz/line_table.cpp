#include "stackshot/debuginfo/line_table.hpp"

#include "input.hpp"

using namespace stackshot;

void fuzz(std::string_view input) {
  LineTable table({input, input, input}, 0, "/build", {1, UINT64_MAX});
  for (Address address = 0x200; address < 0x600; address += 7) {
    for (const LineRow& row : table.rows_at(address)) table.path(row.file);
    table.rows_in({address, address + 64});
  }
}
