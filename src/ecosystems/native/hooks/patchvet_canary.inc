// Added to each file of Catch2's or doctest's tests. It is hidden, and runs only when asked for.
#if defined(CHECK) && defined(REQUIRE) && \
    (defined(DOCTEST_TEST_CASE) || defined(INTERNAL_CATCH_TESTCASE))
#include <cstdlib>
#ifdef DOCTEST_TEST_CASE
DOCTEST_TEST_CASE("patchvet canary NUMBER" * doctest::skip()) {
#else
INTERNAL_CATCH_TESTCASE("patchvet canary NUMBER", "[.]") {
#endif
  const int patchvet_asked = std::getenv("PATCHVET_CANARY") ? 1 : 0;
  CHECK(patchvet_asked == 0);
  REQUIRE(patchvet_asked == 0);
}
#endif
