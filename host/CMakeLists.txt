# The software that carries packets on Linux: apps/ builds on gateway/, and that on lib/.
include(${PROJECT_SOURCE_DIR}/cmake/Crypto.cmake)

add_library(burette_control STATIC lib/control/command.cpp)
target_include_directories(burette_control PUBLIC . ../hls)
target_compile_options(burette_control PUBLIC -Wall -Wextra)

file(GLOB sources CONFIGURE_DEPENDS lib/packets/*.cpp lib/stages/*.cpp)
add_library(burette_stages STATIC ${sources})
target_link_libraries(burette_stages PUBLIC burette_control burette_rtl)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS gateway/*.cpp)
add_library(burette_gateway STATIC ${sources})
target_link_libraries(burette_gateway PUBLIC burette_stages burette_codec crypto)

function(add_app folder program library)
  file(GLOB sources CONFIGURE_DEPENDS apps/${folder}/*.cpp)
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE ${library})
  set_target_properties(${program} PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS ${program} DESTINATION burette/_native)
endfunction()

add_app(chain burette-host burette_gateway)
add_app(tunnel burette-tunnel burette_gateway)
add_app(proxy burette-pep burette_control)

# A cross build cannot run the program that writes this file, so it is given a native build's.
if(NOT BURETTE_DECLARATIONS)
  set(BURETTE_DECLARATIONS ${CMAKE_CURRENT_BINARY_DIR}/declarations.json)
  add_executable(burette-declarations apps/declarations/main.cpp)
  target_link_libraries(burette-declarations PRIVATE burette_control)
  add_custom_command(OUTPUT declarations.json COMMAND burette-declarations declarations.json
                     DEPENDS burette-declarations)
  add_custom_target(declarations ALL DEPENDS declarations.json)
endif()
install(FILES ${BURETTE_DECLARATIONS} DESTINATION burette/_native)

# The library may be in the build folder, or in an environment that will be gone.
# A wheel holds no links, so the copy takes the name that the programs ask for.
file(REAL_PATH "${CRYPTO_LIBRARY}" crypto_file)
install(FILES "${crypto_file}" DESTINATION burette/_native RENAME libcrypto.so.3)
