# burette_rtl: the Verilated link and titrator, and the driver that makes them stages of a chain.

set(generated ${CMAKE_CURRENT_BINARY_DIR}/registers)
set(driver ${CMAKE_CURRENT_SOURCE_DIR}/../host/lib/rtl)

# verilate() reads its sources while CMake configures, so the register blocks are made then too.
file(GLOB register_sources registers/*.rdl registers/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${register_sources} sources.f)
execute_process(
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/registers/generate.py
          --out ${generated}/fresh
  COMMAND_ERROR_IS_FATAL ANY)
foreach(name link_regs_pkg.sv link_regs.sv titrator_regs_pkg.sv titrator_regs.sv registers.json
             registers.hpp)
  file(COPY_FILE ${generated}/fresh/${name} ${generated}/${name} ONLY_IF_DIFFERENT)
endforeach()
install(FILES ${generated}/registers.json DESTINATION burette/_native)

file(STRINGS sources.f sources)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

add_library(burette_rtl STATIC ${driver}/block.cpp)
target_include_directories(burette_rtl PUBLIC ../host ../hls ${CMAKE_CURRENT_BINARY_DIR})

function(verilate_block prefix is_titrator)
  verilate(burette_rtl
    PREFIX ${prefix}
    TOP_MODULE hosted
    SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/waivers.vlt
            ${generated}/link_regs_pkg.sv ${generated}/link_regs.sv
            ${generated}/titrator_regs_pkg.sv ${generated}/titrator_regs.sv
            ${sources} ${driver}/hosted.sv
    # Vectorizing neighbouring flip-flops stalls store forwarding.
    OPT_FAST -O3 -fno-tree-vectorize
    OPT_GLOBAL -O2
    # The last three flags undo passes that do work in every cycle which few cycles need.
    VERILATOR_ARGS -GIsTitrator=1'b${is_titrator} -O3 --x-assign fast --x-initial 0 --no-assert
                   -fno-ico-change-detect -fno-dfg -fno-expand)

  # What runs only at the start is spread over many files, and each would parse the same headers.
  get_target_property(slow_sources burette_rtl SOURCES)
  list(FILTER slow_sources INCLUDE REGEX "/${prefix}_[^/]*Slow\\.cpp$")
  set_source_files_properties(${slow_sources} PROPERTIES HEADER_FILE_ONLY ON)
  list(TRANSFORM slow_sources REPLACE ".+" "#include \"\\0\"\n")
  string(JOIN "" includes ${slow_sources})
  set(slow ${CMAKE_CURRENT_BINARY_DIR}/${prefix}_slow.cpp)
  file(CONFIGURE OUTPUT ${slow} CONTENT "${includes}")
  target_sources(burette_rtl PRIVATE ${slow})
  set_source_files_properties(${slow} PROPERTIES COMPILE_OPTIONS -O0)
endfunction()

verilate_block(Vlink 0)
verilate_block(Vtitrator 1)
