// The joiner unfused: every logit in float64, rounded only where the engine under test rounds.
#pragma once

#include "support/joint_call.h"

namespace test {

struct Expected : Answer {
  // A value that is all but halfway between two of a half type may be rounded to either. For each element of
  // the gradients, this is the most that such ties can change it. It is 0 where the engine does not round.
  Four tie_margins;
  double largest_hidden = 0;
  double largest_logit = 0;  // of those that have a gradient to speak of
};

// The model's problem with its logits, unrounded.
Problem with_logits(const Model& model);

// No margin could cover a tie in the hidden layer, which changes the costs. So this first moves the few
// elements of the model's encoder that lead to one.
Expected unfused(Model& model);

}  // namespace test
