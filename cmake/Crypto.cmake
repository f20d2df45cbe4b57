# Finds OpenSSL 3's libcrypto, or else installs conda-forge's into the build folder. Defines the
# target `crypto`.

# The first release's option, for the library that this one replaced, still forbids the fetch.
if(NOT DEFINED BURETTE_FETCH_SODIUM)
  set(BURETTE_FETCH_SODIUM ON)
endif()
option(BURETTE_FETCH_OPENSSL "Install OpenSSL from conda-forge if it is missing"
       ${BURETTE_FETCH_SODIUM})

set(own_crypto "${CMAKE_BINARY_DIR}/openssl")
cmake_path(GET Python_EXECUTABLE PARENT_PATH python_folder)
set(crypto_prefixes "${python_folder}/.." "${own_crypto}")

macro(find_crypto)
  find_path(CRYPTO_INCLUDE_DIR openssl/core_names.h HINTS ${crypto_prefixes} PATH_SUFFIXES include)
  find_library(CRYPTO_LIBRARY libcrypto.so.3 HINTS ${crypto_prefixes} PATH_SUFFIXES lib)
endmacro()

find_crypto()
if(NOT (CRYPTO_INCLUDE_DIR AND CRYPTO_LIBRARY) AND BURETTE_FETCH_OPENSSL)
  message(STATUS "Installing OpenSSL from conda-forge, for this build only")
  execute_process(COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/../tools/conda_install.py"
                          "${own_crypto}" openssl=3)
  unset(CRYPTO_INCLUDE_DIR CACHE)  # so that both come from one place
  unset(CRYPTO_LIBRARY CACHE)
  find_crypto()
endif()
if(NOT (CRYPTO_INCLUDE_DIR AND CRYPTO_LIBRARY))
  message(FATAL_ERROR "Burette needs OpenSSL 3. On Debian and Ubuntu: apt install libssl-dev. "
                      "Or let the build reach conda-forge.")
endif()

add_library(crypto SHARED IMPORTED)
set_target_properties(crypto PROPERTIES IMPORTED_LOCATION "${CRYPTO_LIBRARY}"
                                        INTERFACE_INCLUDE_DIRECTORIES "${CRYPTO_INCLUDE_DIR}")
