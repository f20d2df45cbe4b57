include(${PROJECT_SOURCE_DIR}/cmake/Sodium.cmake)

add_executable(burette-tunnel endpoint.cpp main.cpp noise.cpp secure_channel.cpp tcp.cpp
                              tun_port.cpp udp_port.cpp ../host/offload.cpp ../host/regulator.cpp)
target_link_libraries(burette-tunnel PRIVATE burette_common burette_codec burette_rtl sodium)
set_target_properties(burette-tunnel PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS burette-tunnel DESTINATION burette/_native)
# The library may be in the build folder, or in an environment that will be gone.
# A wheel holds no links, so the copy takes the name that the program asks for.
file(REAL_PATH "${SODIUM_LIBRARY}" sodium_file)
string(REGEX MATCH "libsodium\\.so\\.[0-9]+" sodium_name "${sodium_file}")
install(FILES "${sodium_file}" DESTINATION burette/_native RENAME ${sodium_name})

add_executable(burette-soak soak_traffic.cpp)
target_link_libraries(burette-soak PRIVATE burette_common)
install(TARGETS burette-soak DESTINATION burette/_native)
