// The lesser and the greater of two numbers, by value. The standard library's take references,
// which need storage for a class's constants in C++14, and make a choice between two memories.
#pragma once

namespace burette {
namespace codec {

template <class Number>
constexpr Number min_of(Number a, Number b) {
  return b < a ? b : a;
}

template <class Number>
constexpr Number max_of(Number a, Number b) {
  return a < b ? b : a;
}

template <class Number>
constexpr Number clamped(Number value, Number least, Number most) {
  return min_of(max_of(value, least), most);
}

}  // namespace codec
}  // namespace burette
