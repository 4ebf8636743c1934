# described/librnnt.so, for .ci/abi: the library with the debugging information that abidiff reads.
# Only src/api/ is compiled again, since it defines every export.

get_target_property(front_door_sources rnnt_front_door SOURCES)
set(api_sources ${host_sources})
list(FILTER api_sources INCLUDE REGEX "^src/api/")
rnnt_add_objects(rnnt_described_api ${front_door_sources} ${api_sources} src/gpu/absent.cpp)
target_compile_options(rnnt_described_api PRIVATE -O0 -g)
rnnt_precompile_standard_headers(rnnt_described_api)
target_link_libraries(rnnt_described_api PUBLIC Threads::Threads ${CMAKE_DL_LIBS}
  $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

add_library(rnnt_described SHARED ${kernel_objects} "$<FILTER:$<TARGET_OBJECTS:rnnt_host>,EXCLUDE,\\.dir/src/api/>")
target_link_libraries(rnnt_described PRIVATE rnnt_described_api)
# The exports and the SONAME, which abidiff also compares.
foreach(property LINK_OPTIONS LINK_DEPENDS SOVERSION)
  get_target_property(value rnnt ${property})
  set_property(TARGET rnnt_described PROPERTY ${property} ${value})
endforeach()
set_target_properties(rnnt_described PROPERTIES OUTPUT_NAME rnnt LIBRARY_OUTPUT_DIRECTORY described)
set_target_properties(rnnt_described rnnt_described_api PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
