// Reads a model in whichever format it has. Each failure is a Failure that names the cause.
#pragma once

#include "lm/input.h"
#include "lm/model.h"

namespace rnnt::lm {

std::shared_ptr<const Model> load_model(const char* path);
std::shared_ptr<const Model> read_model(Input::Read read);

}  // namespace rnnt::lm
