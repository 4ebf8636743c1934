#include "os/file.h"

#include <cerrno>
#include <system_error>

#include "core/failure.h"

namespace rnnt::os {

void File::fail_to(const char* action, int error) {
  fail(error == ENOMEM ? RNNT_OUT_OF_MEMORY : RNNT_INVALID_ARGUMENT, "cannot %s the model's file: %s", action,
       std::generic_category().message(error).c_str());
}

}  // namespace rnnt::os
