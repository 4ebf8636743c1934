# The shared library, and the object libraries that it is linked from.

find_package(Threads REQUIRED)
if(RNNT_OPENMP AND SKBUILD)
  # A wheel would have to carry a runtime of its own, so it borrows the process's (see src/threads/openmp.h).
  set_source_files_properties(src/threads/openmp.cpp PROPERTIES COMPILE_DEFINITIONS RNNT_BORROW_OPENMP)
elseif(RNNT_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(NOT RNNT_THREADS)
  set_source_files_properties(src/threads/settings.cpp PROPERTIES COMPILE_DEFINITIONS RNNT_NO_THREADS)
endif()

function(rnnt_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  # Without contraction every copy of an expression rounds alike, so results are reproducible.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# Most host files are short, and would spend a third of their time on these headers. A launcher such as ccache
# could cache none of them.
function(rnnt_precompile_standard_headers name)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${name} PRIVATE
      <algorithm> <array> <atomic> <charconv> <cmath> <memory> <numeric> <optional> <string> <vector>)
  endif()
endfunction()

file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.cpp)
list(FILTER host_sources EXCLUDE REGEX "^src/(api/rnnt/front_door|cpu/kernels/|gpu/)")
rnnt_filter_for_system(host_sources)
rnnt_add_objects(rnnt_front_door src/api/rnnt/front_door.cpp)
rnnt_add_objects(rnnt_host ${host_sources})
rnnt_precompile_standard_headers(rnnt_host)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC leaves this file's loops six instructions long, and their speed then depends on where the linker puts them.
  set_source_files_properties(src/cpu/features.cpp PROPERTIES COMPILE_OPTIONS "-funroll-loops;-falign-loops=32")
endif()
target_link_libraries(rnnt_host PUBLIC Threads::Threads ${CMAKE_DL_LIBS} $<$<PLATFORM_ID:Windows>:ntdll>)
if(RNNT_OPENMP AND OpenMP_CXX_FOUND)
  target_link_libraries(rnnt_host PUBLIC OpenMP::OpenMP_CXX)
endif()

file(GLOB kernel_sources CONFIGURE_DEPENDS src/cpu/kernels/*.cpp)
function(rnnt_add_kernel_set isa)
  rnnt_add_objects(rnnt_${isa} ${kernel_sources})
  target_compile_definitions(rnnt_${isa} PRIVATE RNNT_ISA=${isa})
  # GCC 12 warns of the deliberately undefined operands inside its own AVX-512 intrinsics.
  target_compile_options(rnnt_${isa} PRIVATE ${ARGN} -fno-strict-aliasing
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
  set(kernel_objects ${kernel_objects} $<TARGET_OBJECTS:rnnt_${isa}> PARENT_SCOPE)
endfunction()

set(kernel_objects)
rnnt_add_kernel_set(baseline)
if(NOT RNNT_AVX)
  set_source_files_properties(src/cpu/dispatch.cpp PROPERTIES COMPILE_DEFINITIONS RNNT_NO_AVX)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  rnnt_add_kernel_set(avx2 -mavx2 -mfma -mf16c ${avx_flags_of_system})
  set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c ${avx_flags_of_system})
  rnnt_add_kernel_set(avx512 ${avx512})
  # Only the joiner has a use for these instructions.
  list(FILTER kernel_sources INCLUDE REGEX "/(joint_[^/]*|entry_points)\\.cpp$")
  rnnt_add_kernel_set(avx512bf16 ${avx512} -mavx512bf16 -DRNNT_BASE_ISA=avx512)
endif()

set(gpu_engine rnnt_gpu)
if(local_gpus_only)
  # Another name, so that the full build's objects are kept.
  set(gpu_engine rnnt_local_gpu)
endif()
if(RNNT_HAS_CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS src/gpu/*.cu)
  rnnt_add_objects(${gpu_engine} ${cuda_sources})
  # Static, so that the library loads where there is no CUDA at all.
  target_link_libraries(${gpu_engine} PUBLIC CUDA::cudart_static ${CMAKE_DL_LIBS})
  target_compile_options(${gpu_engine} PRIVATE -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
    "$<$<BOOL:${RNNT_WERROR}>:--Werror=all-warnings;-Xptxas=--warning-as-error>")
  if(NOT SKBUILD)
    # tests/runner reads the PTX from these objects. Not only with the tests, or turning them on would compile again.
    target_compile_options(${gpu_engine} PRIVATE --no-compress)
  endif()
else()
  rnnt_add_objects(${gpu_engine} src/gpu/absent.cpp)
endif()

# A shared library of the entry points and the CPU engine, with `gpu` as its GPU engine. Further
# arguments are further sources.
function(rnnt_add_library name gpu exports)
  add_library(${name} SHARED ${ARGN} ${kernel_objects})
  target_link_libraries(${name} PRIVATE rnnt_host ${gpu})
  rnnt_limit_exports(${name} ${exports})
endfunction()

rnnt_add_library(rnnt ${gpu_engine} ${PROJECT_SOURCE_DIR}/cmake/rnnt.map $<TARGET_OBJECTS:rnnt_front_door>)
add_library(rnnt::rnnt ALIAS rnnt)
target_include_directories(rnnt PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(rnnt PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
