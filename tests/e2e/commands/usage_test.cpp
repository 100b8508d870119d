#include "harness/catch.hpp"
#include "harness/child.hpp"

namespace stackshot::test {

TEST_CASE("an unknown command is wrong usage") {
  const Outcome outcome = run(stackshot({"./solver"}));
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, has("stackshot -- ./solver"));
}

}  // namespace stackshot::test
