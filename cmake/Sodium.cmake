# Finds libsodium, or else installs conda-forge's into the build folder. Defines the target `sodium`.

option(BURETTE_FETCH_SODIUM "Install libsodium from conda-forge if it is missing" ON)

set(own_sodium "${CMAKE_BINARY_DIR}/sodium")
cmake_path(GET Python_EXECUTABLE PARENT_PATH python_folder)
set(sodium_prefixes "${python_folder}/.." "${own_sodium}")

macro(find_sodium)
  find_path(SODIUM_INCLUDE_DIR sodium.h HINTS ${sodium_prefixes} PATH_SUFFIXES include)
  find_library(SODIUM_LIBRARY libsodium.so HINTS ${sodium_prefixes} PATH_SUFFIXES lib)
endmacro()

find_sodium()
if(NOT (SODIUM_INCLUDE_DIR AND SODIUM_LIBRARY) AND BURETTE_FETCH_SODIUM)
  message(STATUS "Installing libsodium from conda-forge, for this build only")
  execute_process(COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/../tools/conda_install.py"
                          "${own_sodium}" libsodium)
  find_sodium()
endif()
if(NOT (SODIUM_INCLUDE_DIR AND SODIUM_LIBRARY))
  message(FATAL_ERROR "Burette needs libsodium. On Debian and Ubuntu: apt install libsodium-dev. "
                      "Or let the build reach conda-forge.")
endif()

add_library(sodium SHARED IMPORTED)
set_target_properties(sodium PROPERTIES IMPORTED_LOCATION "${SODIUM_LIBRARY}"
                                        INTERFACE_INCLUDE_DIRECTORIES "${SODIUM_INCLUDE_DIR}")
