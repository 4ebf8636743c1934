# The two libraries of the Python package. Neither links Python or any framework.

if(SKBUILD)
  set(RNNT_PYTHON ${Python_EXECUTABLE})
endif()
execute_process(
  COMMAND ${RNNT_PYTHON} -c "import importlib.util as u; print(u.find_spec('jaxlib').submodule_search_locations[0])"
  OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

add_library(rnnt_xla SHARED xla/handlers.cpp)
target_include_directories(rnnt_xla SYSTEM PRIVATE ${jaxlib}/include)
target_link_libraries(rnnt_xla PRIVATE rnnt)
set_target_properties(rnnt_xla PROPERTIES CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
if(APPLE)
  set_target_properties(rnnt_xla PROPERTIES SUFFIX .so)
endif()

if(SKBUILD)
  install(TARGETS rnnt_xla LIBRARY DESTINATION librnnt RUNTIME DESTINATION librnnt
    ARCHIVE DESTINATION unused EXCLUDE_FROM_ALL)
  # A wheel cannot hold links, so the library goes in once, under the name that the handlers need.
  if(WIN32)
    install(FILES $<TARGET_FILE:rnnt> DESTINATION librnnt)
  else()
    install(FILES $<TARGET_FILE:rnnt> DESTINATION librnnt RENAME $<TARGET_SONAME_FILE_NAME:rnnt>)
  endif()
endif()
