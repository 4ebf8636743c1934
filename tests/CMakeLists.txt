# Version 3 first, as in support/catch.h.
find_path(CATCH2_INCLUDE_DIR NAMES catch2/catch_test_macros.hpp catch2/catch.hpp
  PATHS ${PROJECT_SOURCE_DIR}/.deps/include ${PROJECT_SOURCE_DIR}/.deps/gpu-inputs/include NO_CMAKE_FIND_ROOT_PATH)
if(NOT CATCH2_INCLUDE_DIR)
  message(FATAL_ERROR "The tests need Catch2. Install it, or bring the folder that `make gpu-inputs` makes.")
endif()

# Before the next line, as their own branches guide the fuzzers too.
add_subdirectory(fuzz)
add_compile_options($<$<BOOL:${RNNT_SANITIZE}>:-fno-sanitize=fuzzer-no-link>)

add_library(test_main STATIC support/main.cpp)
target_include_directories(test_main PUBLIC . ${PROJECT_SOURCE_DIR}/include)
# Only Catch2's folder, or a cross-compiler would also see this machine's C library.
file(REAL_PATH ${CATCH2_INCLUDE_DIR}/catch2 catch2_folder)
file(COPY ${catch2_folder}/ DESTINATION third_party/catch2)
target_include_directories(test_main SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/third_party)
target_link_libraries(test_main PUBLIC Threads::Threads)
# This is all of Catch2 2, and none of ours. Optimising or instrumenting it takes longer than running it.
target_compile_options(test_main PRIVATE -O0 -fno-sanitize=all)
if(NOT EXISTS ${CATCH2_INCLUDE_DIR}/catch2/catch.hpp)
  find_package(Catch2 3 REQUIRED)
  target_link_libraries(test_main PUBLIC Catch2::Catch2WithMain)
endif()

# One suite, compiled once, then linked with each engine's target.
file(GLOB_RECURSE suite_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER suite_sources EXCLUDE REGEX "^(allocation|fuzz|gpu|runner)/|/(main|cpu_target)\\.cpp$")
rnnt_filter_for_system(suite_sources)
# The library does not export this function.
add_library(suite OBJECT ${suite_sources} ${PROJECT_SOURCE_DIR}/src/os/cpu_quota.cpp)
target_compile_definitions(suite PRIVATE RNNT_THREADS=$<BOOL:${RNNT_THREADS}>)
target_link_libraries(suite PUBLIC test_main)
target_compile_options(suite PRIVATE -O1)
# Halves the time of each file, but would keep a launcher such as ccache from caching any.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  target_precompile_headers(suite PRIVATE support/catch.h)
endif()
set_source_files_properties(core/joint_test.cpp support/joint_reference.cpp threads/cpu_quota_test.cpp
  ${PROJECT_SOURCE_DIR}/src/os/cpu_quota.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)
set_source_files_properties(lm/bad_input_test.cpp lm/scores_test.cpp
  PROPERTIES COMPILE_DEFINITIONS TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# It calls through declarations of its own, on purpose.
set_source_files_properties(compat/drop_in_test.cpp PROPERTIES COMPILE_OPTIONS
  $<$<BOOL:${RNNT_SANITIZE}>:-fno-sanitize=function>)

function(use_drop_ins test prefix folder)
  target_compile_definitions(${test} PRIVATE DROP_INS="${folder}")
  target_link_libraries(${test} PRIVATE ${CMAKE_DL_LIBS})
  list(TRANSFORM drop_ins PREPEND ${prefix}-)
  add_dependencies(${test} ${drop_ins})
endfunction()

add_executable(test_cpu support/cpu_target.cpp)
target_link_libraries(test_cpu PRIVATE suite rnnt)
use_drop_ins(test_cpu rnnt ${PROJECT_BINARY_DIR}/compat)
# In parts, which CTest runs side by side.
add_test(NAME cpu COMMAND test_cpu "~[slow]~[large]")
add_test(NAME cpu_large COMMAND test_cpu "~[slow][large]")
add_test(NAME cpu_slow COMMAND test_cpu "[slow]")
set_tests_properties(cpu_slow PROPERTIES LABELS slow)
set_tests_properties(cpu cpu_large cpu_slow PROPERTIES ENVIRONMENT
  "LSAN_OPTIONS=malloc_context_size=2:suppressions='${CMAKE_CURRENT_SOURCE_DIR}/leaks.suppr'")

add_executable(test_allocation allocation/allocation_test.cpp)
target_link_libraries(test_allocation PRIVATE test_main)
if(WIN32)
  # A program cannot replace a DLL's operator new, so this one holds the library itself.
  target_sources(test_allocation PRIVATE ${kernel_objects})
  target_link_libraries(test_allocation PRIVATE rnnt_front_door rnnt_host ${gpu_engine})
else()
  target_link_libraries(test_allocation PRIVATE rnnt)
endif()
add_test(NAME allocation COMMAND test_allocation)

# The Python tests build and run these; this is only so that linters see them.
file(GLOB released_clients abi/*/client.c)
add_library(released_clients OBJECT EXCLUDE_FROM_ALL ${released_clients})
target_link_libraries(released_clients PRIVATE rnnt)
# Structs have grown since they were written.
target_compile_options(released_clients PRIVATE -Wno-missing-field-initializers)

# A test that stands for those that this build lacks, so that they are reported as skipped.
function(add_skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION . LABELS cuda)
endfunction()

if(RNNT_HAS_CUDA)
  file(GLOB gpu_test_sources CONFIGURE_DEPENDS gpu/*.cpp)
  add_executable(test_gpu ${gpu_test_sources})
  target_link_libraries(test_gpu PRIVATE suite rnnt CUDA::cudart_static)
  use_drop_ins(test_gpu rnnt ${PROJECT_BINARY_DIR}/compat)
  add_test(NAME gpu COMMAND test_gpu "~[cpu]~[reference]")
  set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77 LABELS cuda)

  # One target, because make builds several one after another.
  add_custom_target(gpu_check)
  add_dependencies(gpu_check test_gpu stream)
  if(TARGET bench_gpu)
    add_dependencies(gpu_check bench_gpu)
  endif()

  if(CMAKE_CUDA_ARCHITECTURES MATCHES "(^|;)([0-9]+(-virtual)?|all.*)(;|$)")
    add_subdirectory(runner)
  else()
    add_skipped_test(runner "This build has only machine code for its cards, and no PTX")
  endif()
else()
  add_skipped_test(gpu "This build has no CUDA engine")
  add_skipped_test(runner "This build has no CUDA engine")
endif()
