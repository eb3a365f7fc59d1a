# The brick kernel reads scratch that an overlapped launch writes, so none of its loads may be of the non-coherent kind.
file(STRINGS ${PTX} loads REGEX "ld\\.global")
list(LENGTH loads count)
list(FILTER loads INCLUDE REGEX "\\.nc")
if(count EQUAL 0 OR loads)
  message(FATAL_ERROR "Of ${count} global loads in ${PTX}, these are non-coherent: ${loads}")
endif()
