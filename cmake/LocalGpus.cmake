# The GPUs of this machine. For `make demo` and `make test`, -DRNNT_LOCAL_GPUS_ONCE=ON narrows the build to them, and
# they may be none. Sets `local_gpus_only`, and if so `local_gpus` to their architectures.

set(local_gpus_only ${RNNT_LOCAL_GPUS_ONCE})
# Forgotten at once, so that the next configuration is a full one again.
unset(RNNT_LOCAL_GPUS_ONCE CACHE)

function(rnnt_find_local_gpus)
  set(local_gpus)
  # CMake knows the architecture `native` only from 3.24 on, and fails if there is no GPU.
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE capabilities RESULT_VARIABLE failed ERROR_QUIET)
  if(NOT failed)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]+" local_gpus "${capabilities}")
    list(TRANSFORM local_gpus REPLACE "\\." "")
    list(REMOVE_DUPLICATES local_gpus)
    # No build can serve a card older than Turing.
    list(FILTER local_gpus EXCLUDE REGEX "^([1-6][0-9]|7[0-4])$")
  endif()
  set(local_gpus "${local_gpus}" PARENT_SCOPE)
endfunction()

if(local_gpus_only)
  rnnt_find_local_gpus()
  if(RNNT_TESTS AND NOT local_gpus)
    # The tests compile the CUDA engine even so. The oldest card allows the least.
    set(local_gpus 75)
  endif()
endif()

# Drops from `local_gpus` those that are too old or too new for the CUDA compiler.
function(rnnt_keep_local_gpus_that_nvcc_knows)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE codes)
  string(REGEX MATCHALL "[0-9]+" known "${codes}")
  list(JOIN known "|" known)
  list(FILTER local_gpus INCLUDE REGEX "^(${known})$")
  set(local_gpus "${local_gpus}" PARENT_SCOPE)
endfunction()
