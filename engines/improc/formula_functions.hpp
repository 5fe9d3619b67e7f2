// The operators and functions that a formula may use, each for devices and for the host.
#pragma once

#include <cmath>
#include <string_view>
#include <vector>

#include "plenor/plugin/point.hpp"

namespace plenor::improc {

struct FormulaFunction {
  std::string_view name;
  std::size_t arity;
  /// OpenCL C of the type `real`, with a $ for each argument in turn.
  std::string_view opencl;
  plugin::PointFunction on_host;
};

inline std::vector<FormulaFunction> formula_functions() {
  using plugin::on_host;
  return {
      {"+", 2, "($ + $)", on_host([](auto a, auto b) { return a + b; })},
      {"-", 2, "($ - $)", on_host([](auto a, auto b) { return a - b; })},
      {"*", 2, "($ * $)", on_host([](auto a, auto b) { return a * b; })},
      {"/", 2, "exact_divide($, $)", on_host([](auto a, auto b) { return a / b; })},
      {"%", 2, "fmod($, $)", on_host([](auto a, auto b) { return std::fmod(a, b); })},
      {"<", 2, "(real)($ < $)", on_host([](auto a, auto b) { return a < b; })},
      {"<=", 2, "(real)($ <= $)", on_host([](auto a, auto b) { return a <= b; })},
      {">", 2, "(real)($ > $)", on_host([](auto a, auto b) { return a > b; })},
      {">=", 2, "(real)($ >= $)", on_host([](auto a, auto b) { return a >= b; })},
      {"==", 2, "(real)($ == $)", on_host([](auto a, auto b) { return a == b; })},
      {"!=", 2, "(real)($ != $)", on_host([](auto a, auto b) { return a != b; })},
      {"&&", 2, "(real)($ != 0 && $ != 0)", on_host([](auto a, auto b) { return a && b; })},
      {"||", 2, "(real)($ != 0 || $ != 0)", on_host([](auto a, auto b) { return a || b; })},
      {"-", 1, "(-$)", on_host([](auto a) { return -a; })},
      {"!", 1, "(real)($ == 0)", on_host([](auto a) { return a == 0; })},
      {"where", 3, "($ != 0 ? $ : $)", on_host([](auto a, auto b, auto c) { return a ? b : c; })},
      {"clamp", 3, "fmin(fmax($, $), $)",
       on_host([](auto a, auto low, auto high) { return std::fmin(std::fmax(a, low), high); })},
      {"min", 2, "fmin($, $)", on_host([](auto a, auto b) { return std::fmin(a, b); })},
      {"max", 2, "fmax($, $)", on_host([](auto a, auto b) { return std::fmax(a, b); })},
      {"pow", 2, "exact_pow($, $)", on_host([](auto a, auto b) { return std::pow(a, b); })},
      {"hypot", 2, "exact_hypot($, $)", on_host([](auto a, auto b) { return std::hypot(a, b); })},
      {"atan2", 2, "atan2($, $)", on_host([](auto a, auto b) { return std::atan2(a, b); })},
      {"abs", 1, "fabs($)", on_host([](auto a) { return std::abs(a); })},
      {"sqrt", 1, "exact_sqrt($)", on_host([](auto a) { return std::sqrt(a); })},
      {"exp", 1, "exp($)", on_host([](auto a) { return std::exp(a); })},
      {"log", 1, "log($)", on_host([](auto a) { return std::log(a); })},
      {"log2", 1, "exact_log2($)", on_host([](auto a) { return std::log2(a); })},
      {"log10", 1, "exact_log10($)", on_host([](auto a) { return std::log10(a); })},
      {"sin", 1, "sin($)", on_host([](auto a) { return std::sin(a); })},
      {"cos", 1, "cos($)", on_host([](auto a) { return std::cos(a); })},
      {"tan", 1, "tan($)", on_host([](auto a) { return std::tan(a); })},
      {"floor", 1, "floor($)", on_host([](auto a) { return std::floor(a); })},
      {"ceil", 1, "ceil($)", on_host([](auto a) { return std::ceil(a); })},
      {"round", 1, "rint($)", on_host([](auto a) { return std::rint(a); })},
      {"isnan", 1, "(real)isnan($)", on_host([](auto a) { return std::isnan(a); })},
  };
}

}  // namespace plenor::improc
