# The three drop-ins. Each is one file that holds the whole engine, in a folder named after its original.

set(drop_ins warp-transducer warp-transducer-fastemit warp-ctc)

add_library(rnnt_bridge OBJECT compat/bridge.cpp)
if(RNNT_HAS_CUDA)
  target_compile_definitions(rnnt_bridge PRIVATE RNNT_HAS_CUDA)
  target_include_directories(rnnt_bridge SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

# Targets PREFIX-NAME in FOLDER/NAME, with `gpu` as their GPU engine.
function(rnnt_add_drop_ins prefix gpu folder)
  foreach(name ${drop_ins})
    set(source warp_transducer.cpp)
    set(file warprnnt)
    if(name STREQUAL warp-ctc)
      set(source warp_ctc.cpp)
      set(file warpctc)
    endif()
    rnnt_add_library(${prefix}-${name} ${gpu} ${PROJECT_SOURCE_DIR}/compat/exports.map
      ${PROJECT_SOURCE_DIR}/compat/${source} $<TARGET_OBJECTS:rnnt_bridge>)
    if(name MATCHES fastemit)
      target_compile_definitions(${prefix}-${name} PRIVATE WARPRNNT_FASTEMIT)
    endif()
    set_target_properties(${prefix}-${name} PROPERTIES OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY ${folder}/${name}
      RUNTIME_OUTPUT_DIRECTORY ${folder}/${name} ARCHIVE_OUTPUT_DIRECTORY ${folder}/${name})
  endforeach()
endfunction()

rnnt_add_drop_ins(rnnt ${gpu_engine} ${PROJECT_BINARY_DIR}/compat)
