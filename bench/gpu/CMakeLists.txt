find_package(OpenMP COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  message(NOTICE "This compiler has no OpenMP: the GPU benchmarks are left out.")
  return()
endif()

# Compiled once, then linked with the CUDA runtime here and with its stand-in in tests/runner.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(bench_gpu_objects OBJECT ${sources} ../inputs.cpp ../suites.cpp)
target_include_directories(bench_gpu_objects PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(bench_gpu_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(bench_gpu_objects PUBLIC OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

add_executable(bench_gpu)
target_link_libraries(bench_gpu PRIVATE bench_gpu_objects rnnt CUDA::cudart_static)
set_target_properties(bench_gpu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
