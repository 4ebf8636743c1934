find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(bench_support OBJECT race.cpp suites.cpp inputs.cpp log_softmax.cpp)
# Only the peers use this file, and they get every advantage.
set_source_files_properties(log_softmax.cpp PROPERTIES COMPILE_OPTIONS "-march=native;-ffast-math")
target_link_libraries(bench_support PUBLIC rnnt benchmark::benchmark OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

file(GLOB suites CONFIGURE_DEPENDS *_bench.cpp)
add_executable(bench_cpu ${suites})
target_link_libraries(bench_cpu PRIVATE bench_support)
target_compile_definitions(bench_cpu PRIVATE DROP_INS="${PROJECT_BINARY_DIR}/compat")
add_dependencies(bench_cpu rnnt-warp-transducer rnnt-warp-ctc)

set(KENLM_INCLUDE "" CACHE PATH "The folder that holds KenLM's lm/model.hh, for bench_ngram")
set(KENLM_LIBRARIES "" CACHE STRING "KenLM's libraries, built for its default order of 6")
add_executable(bench_ngram ngram_race.cpp)
target_include_directories(bench_ngram PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_ngram PRIVATE rnnt ${KENLM_LIBRARIES})
if(KENLM_INCLUDE)
  target_include_directories(bench_ngram SYSTEM PRIVATE ${KENLM_INCLUDE})
  target_compile_definitions(bench_ngram PRIVATE KENLM_MAX_ORDER=6)
endif()
