# The CUDA engine's source, built by the host compiler against the stand-in runtime.

# Alignment faults trap, as on a GPU.
set(device_options -include ${CMAKE_CURRENT_SOURCE_DIR}/device_api.h -fno-strict-aliasing -Wno-unknown-pragmas
  -fsanitize=alignment -fsanitize-undefined-trap-on-error $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

set(as_cpp)
foreach(source ${cuda_sources})
  cmake_path(GET source STEM name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  list(APPEND as_cpp ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endforeach()

# Further arguments are flags for both compiling and linking.
function(add_runner name)
  add_library(${name} SHARED fiber.cpp measuring.cpp runtime.cpp scheduler.cpp ../support/guarded_memory_posix.cpp)
  target_include_directories(${name} PRIVATE ..)
  target_include_directories(${name} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_options(${name} PUBLIC ${ARGN})
  target_link_options(${name} PUBLIC ${ARGN})

  rnnt_add_objects(${name}_engine ${as_cpp})
  target_compile_options(${name}_engine PRIVATE ${device_options})
  target_link_libraries(${name}_engine PUBLIC ${name})
  rnnt_add_library(rnnt_on_${name} ${name}_engine ${PROJECT_SOURCE_DIR}/cmake/rnnt.map
    $<TARGET_OBJECTS:rnnt_front_door>)
  rnnt_add_drop_ins(${name} ${name}_engine ${CMAKE_CURRENT_BINARY_DIR}/${name})

  # Named as the real one, so that the library finds it already in the process.
  add_library(${name}_blas SHARED cublas.cpp ../support/elements.cpp)
  target_include_directories(${name}_blas PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name}_blas PUBLIC ${name})
  set_target_properties(${name}_blas PROPERTIES OUTPUT_NAME cublas SOVERSION 12 LIBRARY_OUTPUT_DIRECTORY ${name})

  add_executable(test_${name} ${gpu_test_sources} runner_test.cpp)
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(test_${name} PRIVATE suite rnnt_on_${name} -Wl,--no-as-needed ${name}_blas)
  use_drop_ins(test_${name} ${name} ${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()
set_source_files_properties(runner_test.cpp PROPERTIES COMPILE_OPTIONS "${device_options}")

add_runner(runner)
add_test(NAME runner_ascending COMMAND test_runner "~[cpu]~[reference]~[slow]")

add_executable(stream_on_runner ${PROJECT_SOURCE_DIR}/examples/c/stream.c)
target_include_directories(stream_on_runner PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(stream_on_runner PRIVATE rnnt_on_runner runner)
add_test(NAME runner_example COMMAND stream_on_runner)
set_tests_properties(runner_example PROPERTIES PASS_REGULAR_EXPRESSION "cost 2.60269")

# What the rehearsal of `make gpu-check` runs.
add_custom_target(gpu_check_on_runner)
add_dependencies(gpu_check_on_runner test_runner stream_on_runner)
if(TARGET bench_gpu)
  add_executable(bench_gpu_on_runner)
  target_link_libraries(bench_gpu_on_runner PRIVATE bench_gpu_objects rnnt_on_runner runner)
  add_dependencies(gpu_check_on_runner bench_gpu_on_runner)
endif()

if(RNNT_THOROUGH_RUNNER)
  add_test(NAME runner_slow COMMAND test_runner "~[cpu][slow]")
  # One repeat serves for both the other order and AddressSanitizer.
  add_runner(runner_asan -fsanitize=address -O1)
  add_test(NAME runner_descending COMMAND test_runner_asan "~[cpu]~[reference]~[slow]~[large]")
  set_tests_properties(runner_descending PROPERTIES ENVIRONMENT
    "RUNNER_ORDER=descending;ASAN_OPTIONS=detect_stack_use_after_return=0")
else()
  add_skipped_test(runner_slow "Left to `.ci/release`")
  add_skipped_test(runner_descending "Left to `.ci/release`")
endif()

get_directory_property(runner_tests TESTS)
set_property(TEST ${runner_tests} APPEND PROPERTY LABELS cuda)
