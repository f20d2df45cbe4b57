// A program that links allocations.cpp can count its calls of operator new.
#pragma once

#include <cstdint>

std::uint64_t allocations();
