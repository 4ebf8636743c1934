# A toolchain file: builds for macOS on Apple silicon, on any machine that has Zig's compiler as `zig`.

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER zig cc -target aarch64-macos.13.3)
set(CMAKE_CXX_COMPILER zig c++ -target aarch64-macos.13.3)
