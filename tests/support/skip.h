// Catch2 2 cannot skip a test, so a skip is a line of output. scripts/skipped.py collects these lines.
#pragma once

#include <string>

namespace test {

void report_skipped(const std::string& what, const std::string& reason);

// Reports the current test, which must then return.
void skip_test(const std::string& reason);

}  // namespace test
