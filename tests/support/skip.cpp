#include "support/skip.h"

#include <cstdio>

#include "support/catch.h"

namespace test {

void report_skipped(const std::string& what, const std::string& reason) {
  std::printf("Skipped \"%s\": %s\n", what.c_str(), reason.c_str());
}

void skip_test(const std::string& reason) {
  report_skipped(Catch::getResultCapture().getCurrentTestName(), reason);
}

}  // namespace test
