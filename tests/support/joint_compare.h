// The accuracy that the fused joiner promises, as assertions.
#pragma once

#include "support/joint_reference.h"

namespace test {

// In every narrow type, costs are within 1e-6 relative plus 3e-7 a step, and gradients within 1e-5 of their
// array's largest element, each plus the rounding of the logits to float; in float64, 1e-11. Half types add
// one rounding of each gradient, and a raised floor its documented bound. Padding gets nothing.
//
// `drift` is a further relative error of the gradients, for models whose steps all round the same way.
void check_answer(const Model& model, const Answer& actual, const Expected& expected, double drift = 0);

// Returns the library's answer.
Answer check_against_unfused(Model model);

// Also compares with the answer from every row, more tightly, and with the table's, which gives full_rows.
Answer check_bounded(Model model, double drift = 0);

// The most that the cells under the floor can take from the L1 norm of the bias's gradient.
double floor_bound(const Model& model, const Answer& actual);

}  // namespace test
