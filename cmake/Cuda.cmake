# Enables CUDA if a usable toolkit is there, and sets RNNT_HAS_CUDA.

# Without a card, a build may go on without the engine. With one, it would fail only at the first step of training.
function(rnnt_lacks_cuda cause remedy)
  if(RNNT_CUDA STREQUAL AUTO)
    rnnt_find_local_gpus()
    if(NOT local_gpus OR CMAKE_CROSSCOMPILING)
      message(STATUS "No CUDA engine: ${cause}")
      return()
    endif()
    set(need "This machine has an NVIDIA GPU")
  else()
    set(need "RNNT_CUDA is ${RNNT_CUDA}")
  endif()
  message(FATAL_ERROR "${need}, but librnnt cannot build its CUDA engine: ${cause}\n${remedy}\n"
    "To build for the CPU alone, give\n"
    "  pip    --config-settings=cmake.define.RNNT_CUDA=OFF\n"
    "  cmake  -DRNNT_CUDA=OFF\n"
    "  make   CMAKE_FLAGS=-DRNNT_CUDA=OFF\n")
endfunction()

set(RNNT_HAS_CUDA OFF)
if(NOT RNNT_CUDA)
  return()
endif()
if((WIN32 OR APPLE) AND RNNT_CUDA STREQUAL AUTO)
  # macOS has no CUDA, and on Windows nvcc works only with Microsoft's compiler.
  return()
endif()
if(local_gpus_only AND NOT local_gpus)
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  find_program(RNNT_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(RNNT_NVCC AND NOT DEFINED ENV{CUDACXX})
    set(ENV{CUDACXX} ${RNNT_NVCC})
  endif()
  unset(CMAKE_CUDA_COMPILER CACHE)
  include(CheckLanguage)
  check_language(CUDA)
endif()

set(get_toolkit "Install CUDA Toolkit 12 or 13, and set CUDA_HOME to its folder. PyTorch's wheels do not hold one.")
set(start_anew "Then delete the build folder, if you have one.")
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  rnnt_lacks_cuda("there is no nvcc in CUDA_HOME, on the PATH or in /usr/local/cuda." "${get_toolkit}")
  return()
elseif(NOT CMAKE_CUDA_COMPILER)
  # CMake keeps the reason to itself.
  file(WRITE ${PROJECT_BINARY_DIR}/nvcc-trial/trial.cu "int main() {}\n")
  if(DEFINED ENV{CUDAHOSTCXX})
    set(host_option -ccbin $ENV{CUDAHOSTCXX})
  endif()
  execute_process(COMMAND $ENV{CUDACXX} ${host_option} trial.cu
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/nvcc-trial OUTPUT_VARIABLE complaint ERROR_VARIABLE complaint)
  string(REPLACE "\n" "\n  " complaint "\n${complaint}")
  rnnt_lacks_cuda("$ENV{CUDACXX} does not work.${complaint}"
    "If it rejects the C++ compiler, set CUDAHOSTCXX to one that it supports. Or: ${get_toolkit} ${start_anew}")
  return()
endif()

set(architectures_given "${CMAKE_CUDA_ARCHITECTURES}$ENV{CUDAARCHS}")
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  rnnt_lacks_cuda("${CMAKE_CUDA_COMPILER} is version ${CMAKE_CUDA_COMPILER_VERSION}." "${get_toolkit} ${start_anew}")
  return()
endif()

# Machine code also runs on later cards of its major version, though not on Jetsons, and PTX on all later cards.
set(architectures 75 80-real 90)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND architectures 100-real 120-real)
endif()
if(NOT architectures_given)
  set(RNNT_CUDA_ARCHITECTURES ${architectures} CACHE STRING "The cards to build for")
endif()
# Not the cached variable, which belongs to any enclosing project.
if(RNNT_CUDA_ARCHITECTURES STREQUAL sample)
  # For the checks: the oldest card, the H100 and the newest.
  list(REMOVE_ITEM architectures 80-real 100-real)
  set(CMAKE_CUDA_ARCHITECTURES ${architectures})
elseif(RNNT_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES ${RNNT_CUDA_ARCHITECTURES})
endif()
if(local_gpus_only)
  rnnt_keep_local_gpus_that_nvcc_knows()
  if(NOT local_gpus)
    rnnt_lacks_cuda("CUDA Toolkit ${CMAKE_CUDA_COMPILER_VERSION} does not know this machine's GPUs."
      "Install a version that does, and set CUDA_HOME to its folder. ${start_anew}")
    return()
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${local_gpus})
  # The tests' runner reads PTX.
  if(NOT RNNT_TESTS)
    list(TRANSFORM CMAKE_CUDA_ARCHITECTURES APPEND -real)
  endif()
elseif(CMAKE_CUDA_ARCHITECTURES STREQUAL native)
  rnnt_find_local_gpus()
  rnnt_keep_local_gpus_that_nvcc_knows()
  if(local_gpus)
    list(TRANSFORM local_gpus APPEND -real OUTPUT_VARIABLE CMAKE_CUDA_ARCHITECTURES)
  elseif(CMAKE_VERSION VERSION_LESS 3.24 OR NOT CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
    message(FATAL_ERROR "The architecture is `native`, but nvidia-smi lists no GPU that this CUDA Toolkit knows. "
      "Name one instead, as in -DRNNT_CUDA_ARCHITECTURES=90.")
  endif()
endif()
set(CMAKE_CUDA_STANDARD 17)
find_package(CUDAToolkit REQUIRED)
set_source_files_properties(src/gpu/blas.cu PROPERTIES
  COMPILE_DEFINITIONS "RNNT_TOOLKIT_LIBRARIES=\"${CUDAToolkit_LIBRARY_DIR}/\"")
set(RNNT_HAS_CUDA ON)
