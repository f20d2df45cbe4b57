# libburette_chip.so, from the Verilog in VERILOG. hls/bambu/simulation.py runs this.
cmake_minimum_required(VERSION 3.24)
project(burette_chip LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(verilator REQUIRED)
add_library(burette_chip MODULE library.cpp)
target_include_directories(burette_chip PRIVATE ..)
foreach(top chip_encoder chip_decoder)
  verilate(burette_chip SOURCES ${VERILOG}/${top}.v TOP_MODULE ${top} PREFIX V${top}
    OPT_FAST -O2 OPT_GLOBAL -O1
    VERILATOR_ARGS -O3 --x-assign fast --x-initial fast --no-timing -Wno-fatal -Wno-lint -Wno-style)
endforeach()
