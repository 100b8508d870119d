// Crashes with so much memory that its core takes many instants to write.

#include <cstdlib>
#include <cstring>

char* volatile heap;

int main() {
  constexpr std::size_t kSize = 100 << 20;
  heap = static_cast<char*>(std::malloc(kSize));
  std::memset(heap, 1, kSize);
  std::abort();
}
