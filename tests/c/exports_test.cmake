# Fails unless LIBRARY's exported symbols are exactly the functions that HEADER declares.
file(READ ${HEADER} header)
string(REGEX MATCHALL "tilefeed_[a-z_]+\\(" declared "${header}")
list(TRANSFORM declared REPLACE "\\(" "@@TILEFEED_1")
list(SORT declared)

execute_process(COMMAND ${NM} --dynamic --defined-only --format=just-symbols ${LIBRARY}
  OUTPUT_VARIABLE exported OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" exported "${exported}")
list(REMOVE_ITEM exported TILEFEED_1)
list(SORT exported)
if(NOT exported STREQUAL declared)
  message(FATAL_ERROR "The library exports\n${exported}\nbut the header declares\n${declared}")
endif()
