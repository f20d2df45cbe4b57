add_library(burette_common STATIC common/command.cpp)
target_include_directories(burette_common PUBLIC .)
target_compile_options(burette_common PUBLIC -Wall -Wextra)

# One program from each folder.
foreach(program host linktest pep traffic)
  file(GLOB sources CONFIGURE_DEPENDS ${program}/*.cpp)
  add_executable(burette-${program} ${sources})
  target_link_libraries(burette-${program} PRIVATE burette_common)
  install(TARGETS burette-${program} DESTINATION burette/_native)
endforeach()
target_link_libraries(burette-host PRIVATE burette_codec burette_rtl)
add_subdirectory(tunnel)
