// The calls that PyTorch makes of the driver itself.

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names
extern "C" {

int cuDevicePrimaryCtxGetState(int /*device*/, unsigned* flags, int* is_active) {
  *flags = 0;
  *is_active = 1;
  return 0;
}

int cuCtxGetCurrent(void** context) {
  static char only;
  *context = &only;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
