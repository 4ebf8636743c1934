# The CUDA engine's own objects, linked with a stand-in for the runtime that interprets their PTX.

set(CMAKE_CUDA_RUNTIME_LIBRARY None)

# Their loops over a warp's lanes must be vectorised, and round and wrap as written.
set(interpreter float_instructions.cpp integer_instructions.cpp memory.cpp scheduler.cpp)
set_source_files_properties(${interpreter} PROPERTIES COMPILE_OPTIONS
  "-O2;-ftree-vectorize;-march=native;-fwrapv;-ffp-contract=off;-fno-math-errno;-fno-trapping-math;-Wno-unknown-pragmas")
add_library(runner SHARED ${interpreter} launch.cpp measuring.cpp parser.cpp pytorch.cpp runtime.cpp)
target_include_directories(runner SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(runner PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden -Wno-unknown-pragmas)

add_library(runner_engine INTERFACE)
target_sources(runner_engine INTERFACE $<TARGET_OBJECTS:${gpu_engine}>)
target_link_libraries(runner_engine INTERFACE runner)
add_dependencies(runner_engine ${gpu_engine})
rnnt_add_library(rnnt_on_runner runner_engine ${PROJECT_SOURCE_DIR}/cmake/rnnt.map $<TARGET_OBJECTS:rnnt_front_door>)
rnnt_add_drop_ins(runner runner_engine ${CMAKE_CURRENT_BINARY_DIR}/compat)

# Named as the real one, so that the library finds it already in the process.
add_library(runner_blas SHARED cublas.cpp ../support/elements.cpp)
target_include_directories(runner_blas PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(runner_blas PUBLIC runner)
# The rest of that file needs the suite, which Python does not have.
set_source_files_properties(../support/elements.cpp PROPERTIES COMPILE_OPTIONS "-fvisibility=hidden;-ffunction-sections")
target_link_options(runner_blas PRIVATE LINKER:--gc-sections)
set_target_properties(runner_blas PROPERTIES OUTPUT_NAME cublas SOVERSION ${CUDAToolkit_VERSION_MAJOR})

add_library(runner_driver SHARED driver.cpp)
set_target_properties(runner_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY driver)

add_executable(test_runner ${gpu_test_sources} counts_test.cpp engine_test.cpp runner_test.cpp)
target_compile_options(test_runner PRIVATE -O0 -Wno-unknown-pragmas)
target_link_libraries(test_runner PRIVATE suite rnnt_on_runner -Wl,--no-as-needed runner_blas)
use_drop_ins(test_runner runner ${CMAKE_CURRENT_BINARY_DIR}/compat)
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
  add_test(NAME runner_descending COMMAND test_runner "~[cpu]~[reference]~[slow]~[large]")
  set_tests_properties(runner_descending PROPERTIES ENVIRONMENT RUNNER_ORDER=descending)
  add_test(NAME runner_pytorch COMMAND ${RNNT_PYTHON} -m pytest -q -rs --runner --without=jax -m gpu
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(runner_pytorch PROPERTIES ENVIRONMENT "RNNT_BUILD=${PROJECT_BINARY_DIR};OMP_NUM_THREADS=1")
else()
  foreach(part slow descending pytorch)
    add_skipped_test(runner_${part} "Left to `.ci/release`")
  endforeach()
endif()

get_directory_property(runner_tests TESTS)
set_property(TEST ${runner_tests} APPEND PROPERTY LABELS cuda)

# Never built; this is only so that clang-tidy sees the CUDA source.
set(as_cpp)
foreach(source ${cuda_sources})
  cmake_path(GET source STEM name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  list(APPEND as_cpp ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endforeach()
rnnt_add_objects(cuda_as_cpp EXCLUDE_FROM_ALL ${as_cpp})
target_compile_options(cuda_as_cpp PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/device_api.h -Wno-unknown-pragmas)
target_include_directories(cuda_as_cpp SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
