# A fuzzer for each way into the library. scripts/fuzz runs them at length; the tests take a few steps.

file(GLOB harnesses CONFIGURE_DEPENDS *_fuzz.cpp)
set_source_files_properties(arpa_fuzz.cpp kenlm_fuzz.cpp
  PROPERTIES COMPILE_DEFINITIONS TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
add_custom_target(fuzzers)
foreach(source ${harnesses})
  cmake_path(GET source STEM name)
  if(NOT RNNT_SANITIZE)
    # Only so that linters see it.
    rnnt_add_objects(${name} ${source})
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    continue()
  endif()
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE rnnt -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
  set(runs 20000)
  if(name MATCHES "^(arpa|kenlm)_")
    set(runs 4000)  # Each reads a whole model.
  endif()
  add_test(NAME ${name} COMMAND ${name} -seed=1 -runs=${runs} -len_control=0 -max_len=400 -verbosity=0 -print_funcs=0)
endforeach()
