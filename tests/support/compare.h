// The accuracy that the library promises, as assertions.
#pragma once

#include "support/call.h"

namespace test {

// The largest |a - b|; infinite if only one side is NaN.
double largest_difference(const std::vector<double>& a, const std::vector<double>& b);

// Within 1e-6 relative, for a published value of six decimals.
void check_cost(double actual, double published);

// In float32, costs within 1e-6 relative (of 1, if they are smaller) and gradients within 1e-5 times
// their scale; in float64, 1e-11. Half types add one rounding. Padding is exactly 0.
void check_close(const Problem& problem, const Result& actual, const Result& expected,
                 const Style& style = {});

void check_against_reference(const Problem& problem, const Style& style = {});

// On every kernel set: the first utterance has this cost, and all matches the reference.
void check_known(const Problem& problem, double cost);

void check_identical(const Result& a, const Result& b);

// Utterance b of a result.
Result only(const Problem& problem, const Result& result, int b);

}  // namespace test
