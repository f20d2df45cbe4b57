# The static library burette_codec: the kernels in every form that the target processor may have.
cmake_minimum_required(VERSION 3.20)
project(burette_codec LANGUAGES CXX)

option(BURETTE_TESTS "Build the programs that the tests drive" OFF)
option(BURETTE_FUZZ "Build the fuzzer; needs Clang and -fsanitize=fuzzer-no-link" OFF)
option(BURETTE_BENCH "Build the benchmarks" OFF)

# No -m flags: each form turns on its own instructions, for its own functions alone.
add_library(burette_codec STATIC
  native/codec.cpp native/chip_coder.cpp
  native/form_portable.cpp native/form_avx2.cpp native/form_gfni.cpp native/form_neon.cpp)
target_link_libraries(burette_codec PUBLIC ${CMAKE_DL_LIBS})
target_include_directories(burette_codec PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(burette_codec PUBLIC cxx_std_20)
target_compile_options(burette_codec PRIVATE -Wall -Wextra)
set_target_properties(burette_codec PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Never built from here: it tells clang-tidy and editors how the tops and their benches compile.
file(GLOB vitis_sources vitis/*/*.cpp)
add_library(vitis_tops OBJECT EXCLUDE_FROM_ALL ${vitis_sources})
target_include_directories(vitis_tops PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} tests/stand_ins)
target_compile_definitions(vitis_tops PRIVATE BURETTE_ON_CHIP)
set_target_properties(vitis_tops PROPERTIES CXX_STANDARD 14)
add_library(chip_tops OBJECT EXCLUDE_FROM_ALL chip/tops.cpp)
target_include_directories(chip_tops PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} tests/stand_ins)

if(BURETTE_BENCH)
  find_path(ISAL_INCLUDE_DIR isa-l/erasure_code.h REQUIRED)
  find_library(ISAL_LIBRARY isal REQUIRED)
  add_executable(codec_bench bench/codec_bench.cpp)
  target_include_directories(codec_bench SYSTEM PRIVATE ${ISAL_INCLUDE_DIR})
  target_link_libraries(codec_bench PRIVATE burette_codec ${ISAL_LIBRARY})
  foreach(program wait_bench window_bench)
    add_executable(${program} bench/${program}.cpp)
    target_link_libraries(${program} PRIVATE burette_codec)
  endforeach()
endif()

# In every build, so that the tests can drive the very library that ships.
add_executable(codec_driver EXCLUDE_FROM_ALL tests/codec_driver.cpp tests/allocations.cpp)
add_executable(kernel_probe EXCLUDE_FROM_ALL tests/kernel_probe.cpp)
target_link_libraries(codec_driver PRIVATE burette_codec)
target_link_libraries(kernel_probe PRIVATE burette_codec)

if(BURETTE_TESTS)
  add_executable(fuzz_replay tests/fuzz_replay.cpp tests/decoder_fuzzer.cpp tests/allocations.cpp)
  target_link_libraries(fuzz_replay PRIVATE burette_codec)
  set(chip_bits 32 64)
  set(chip_rows 8 6)
  foreach(bits rows IN ZIP_LISTS chip_bits chip_rows)
    add_library(chip_${bits} MODULE tests/chip_model.cpp)
    target_include_directories(chip_${bits} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_compile_features(chip_${bits} PRIVATE cxx_std_20)
    target_compile_definitions(chip_${bits} PRIVATE BURETTE_BEAT_BITS=${bits} BURETTE_ROWS=${rows})
    target_compile_options(chip_${bits} PRIVATE -fvisibility=hidden -Wall -Wextra)
  endforeach()
endif()

if(BURETTE_FUZZ)
  add_executable(decoder_fuzzer tests/decoder_fuzzer.cpp tests/allocations.cpp)
  target_link_libraries(decoder_fuzzer PRIVATE burette_codec -fsanitize=fuzzer)
endif()
