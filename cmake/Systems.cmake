# How the build differs on Windows and macOS.

if(WIN32)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
    message(FATAL_ERROR "On Windows, build librnnt with MinGW-w64's GCC 12 or later: put it on the PATH, and set "
      "CMAKE_GENERATOR=Ninja, CC=gcc and CXX=g++. Programs from any compiler can use the DLL.")
  endif()
  # A DLL with the C++ runtime inside needs nothing beside it.
  add_link_options(-static)
  add_compile_definitions(WIN32_LEAN_AND_MEAN)
  # Windows finds a DLL beside its program.
  if(NOT CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
  endif()
  # Windows aligns the stack to 16 bytes, and GCC spills wider vectors there as if it were aligned to their
  # size. This has the assembler write moves that take any address, and cost no more.
  set(avx_flags_of_system -Wa,-muse-unaligned-vector-move)
endif()

if(APPLE AND CMAKE_OSX_DEPLOYMENT_TARGET AND CMAKE_OSX_DEPLOYMENT_TARGET VERSION_LESS 13.3)
  message(FATAL_ERROR "librnnt needs macOS 13.3, whose C++ library can print floats, but the deployment target "
    "is ${CMAKE_OSX_DEPLOYMENT_TARGET}.")
endif()

# The DLL's private copy of OpenMP would not see the program's settings. On macOS, a second copy beside PyTorch's
# ends the process.
if(WIN32 OR (APPLE AND SKBUILD))
  set(RNNT_OPENMP OFF)
endif()

# Leaves in the list `sources` those that are for this system.
function(rnnt_filter_for_system sources)
  if(WIN32)
    list(FILTER ${sources} EXCLUDE REGEX "_posix\\.cpp$")
  else()
    list(FILTER ${sources} EXCLUDE REGEX "_windows\\.cpp$")
  endif()
  set(${sources} ${${sources}} PARENT_SCOPE)
endfunction()

# Makes a shared library export only what the version script `exports` names.
function(rnnt_limit_exports name exports)
  if(APPLE)
    # Its linker has no version scripts, so a drop-in also exports the engine's functions. That does no harm there,
    # as a program takes each name from the library that it was linked with.
    return()
  endif()
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports})
  set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS ${exports})
  if(WIN32)
    target_link_options(${name} PRIVATE LINKER:--export-all-symbols)
  else()
    # Never unloaded: its idle threads would be left running in unmapped code.
    target_link_options(${name} PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
  endif()
endfunction()
