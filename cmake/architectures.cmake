# The GPUs that a build serves unless it is told otherwise, as a value for CMAKE_CUDA_ARCHITECTURES.
#
# SASS runs on its own compute capability and the later ones of its major version, but a Jetson runs only SASS that was
# built for it. The driver compiles PTX for any later GPU, so 8.0's serves those that have no SASS here, and 9.0's gives
# the newest ones overlapped launches.
function(tilefeed_architectures result cuda_version processor)
  set(architectures 75-real 80 90)
  if(processor MATCHES "aarch64|arm64")
    list(APPEND architectures 87-real)  # Jetson Orin.
  endif()
  if(cuda_version VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100-real 120-real)
  endif()
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

# Replaces the list named `result` with `native`, the architectures that CMake found on this machine, as "89-real;90-real".
# It stays if there is no GPU, or one that is not in `known`, which is what `nvcc --list-gpu-code` prints.
function(tilefeed_narrow_architectures result native known)
  foreach(gpu IN LISTS native)
    string(REPLACE "-real" "" number "${gpu}")
    if(NOT number MATCHES "^[0-9]+$" OR number LESS 75 OR NOT "${known}\n" MATCHES "sm_${number}\n")
      return()
    endif()
  endforeach()
  if(native)
    set(${result} ${native} PARENT_SCOPE)
  endif()
endfunction()
