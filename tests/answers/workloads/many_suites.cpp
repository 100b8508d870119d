#include <gtest/gtest.h>

#include <string>

struct Empty : testing::Test {
  void TestBody() override {}
};

int main() {
  for (int i = 0; i < 22000; ++i) {
    const std::string suite = "Generated" + std::to_string(i);
    testing::RegisterTest(suite.c_str(), "Passes", nullptr, nullptr, __FILE__, __LINE__,
                          [] { return new Empty; });
  }
}
