# The fuzz targets of the tunnel's parsers. With clang each is a fuzzer; otherwise it replays files.
cmake_minimum_required(VERSION 3.24)
project(burette_tunnel_fuzz LANGUAGES CXX)

find_package(Python REQUIRED COMPONENTS Interpreter)
include(../../cmake/Crypto.cmake)

set(gateway ../../host/gateway)
set(flags -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  list(APPEND flags -O1 -fsanitize=fuzzer)
else()
  set(replay replay.cpp)
endif()

function(add_fuzz_target name)
  add_executable(${name} ${name}.cpp ${replay} ${ARGN})
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_include_directories(${name} PRIVATE ../../host ../../hls)
  target_compile_options(${name} PRIVATE ${flags} -D_GLIBCXX_ASSERTIONS)
  target_link_options(${name} PRIVATE ${flags})
endfunction()

add_fuzz_target(datagram_fuzz ${gateway}/sealed/noise.cpp ${gateway}/sealed/secure_channel.cpp
                ${gateway}/sealed/path_prober.cpp ${gateway}/sealed/tcp.cpp
                ${gateway}/sealed/cipher.cpp ../../host/lib/packets/coalescer.cpp)
target_link_libraries(datagram_fuzz PRIVATE crypto)

file(GLOB finder CONFIGURE_DEPENDS ${gateway}/finder/*.cpp)
add_fuzz_target(report_fuzz ${gateway}/exchange.cpp ${finder})
