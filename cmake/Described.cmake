# described/librnnt.so, for .ci/abi: the library with the debugging information that abidiff reads.
# It shares librnnt's kernels, which are slow to compile and no part of the ABI.

get_target_property(front_door_sources rnnt_front_door SOURCES)
rnnt_add_objects(rnnt_described_host ${front_door_sources} ${host_sources} src/gpu/absent.cpp)
target_compile_options(rnnt_described_host PRIVATE -O0 -g)
target_link_libraries(rnnt_described_host PUBLIC Threads::Threads $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

add_library(rnnt_described SHARED ${kernel_objects})
target_link_libraries(rnnt_described PRIVATE rnnt_described_host)
# The exports and the SONAME, which abidiff also compares.
foreach(property LINK_OPTIONS LINK_DEPENDS SOVERSION)
  get_target_property(value rnnt ${property})
  set_property(TARGET rnnt_described PROPERTY ${property} ${value})
endforeach()
set_target_properties(rnnt_described PROPERTIES OUTPUT_NAME rnnt LIBRARY_OUTPUT_DIRECTORY described)
set_target_properties(rnnt_described rnnt_described_host PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
