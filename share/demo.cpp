// A program with a planted waste, for `./dev run`: it counts the distinct words of a made-up text.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

namespace {

std::vector<std::string> make_text(std::mt19937& random) {
  std::vector<std::string> words(4000);
  for (std::string& word : words) word = "word-" + std::to_string(random() % 600);
  return words;
}

std::size_t count_distinct(const std::vector<std::string>& words) {
  std::vector<std::string> seen;
  for (const std::string& word : words) {
    if (std::binary_search(seen.begin(), seen.end(), word)) continue;
    seen.push_back(word);
    std::sort(seen.begin(), seen.end());  // The waste: inserting in the right place would do.
  }
  return seen.size();
}

}  // namespace

int main() {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  std::mt19937 random(1);
  std::size_t texts = 0;
  std::size_t distinct = 0;
  for (; std::chrono::steady_clock::now() < end; ++texts) distinct += count_distinct(make_text(random));
  std::printf("demo: %zu texts, %zu distinct words in each\n", texts, distinct / texts);
}
