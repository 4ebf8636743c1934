find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(bench_support OBJECT race.cpp inputs.cpp log_softmax.cpp)
# Only the peers use this file, and they get every advantage.
set_source_files_properties(log_softmax.cpp PROPERTIES COMPILE_OPTIONS "-march=native;-ffast-math")
target_link_libraries(bench_support PUBLIC rnnt benchmark::benchmark OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

file(GLOB suites CONFIGURE_DEPENDS *_bench.cpp)
add_executable(bench_cpu ${suites})
target_link_libraries(bench_cpu PRIVATE bench_support)
target_compile_definitions(bench_cpu PRIVATE DROP_INS="${PROJECT_BINARY_DIR}/compat")
add_dependencies(bench_cpu rnnt-warp-transducer rnnt-warp-ctc)
