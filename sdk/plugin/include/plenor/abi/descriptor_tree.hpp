// Descriptors as trees of attributes, the form in which they cross the boundary.
#pragma once

#include <string>
#include <vector>

#include "plenor/abi/descriptor.hpp"

namespace plenor::abi {

// Each of these lists a struct's fields once, for both directions.

template <class Visit>
void fields(Parameter& parameter, Visit&& visit) {
  visit("name", parameter.name);
  visit("type", parameter.type);
  visit("summary", parameter.summary);
  visit("default", parameter.default_value);
  visit("optional", parameter.is_optional);
  visit("minimum", parameter.minimum);
  visit("excludes_minimum", parameter.excludes_minimum);
  visit("maximum", parameter.maximum);
  visit("unit", parameter.units);
  visit("choices", parameter.choices);
}

template <class Visit>
void fields(Input& input, Visit&& visit) {
  visit("name", input.name);
  visit("summary", input.summary);
  visit("use", input.use);
  visit("kind", input.kind);
}

template <class Visit>
void fields(Output& output, Visit&& visit) {
  visit("name", output.name);
  visit("summary", output.summary);
  visit("kind", output.kind);
  visit("content", output.content);
  visit("companion", output.companion);
  visit("is_score", output.is_score);
}

template <class Visit>
void fields(Spec& spec, Visit&& visit) {
  visit("kind", spec.kind);
  visit("dtype", spec.dtype);
  visit("shape", spec.shape);
  visit("axes", spec.axes);
  visit("attributes", spec.attributes);
}

template <class Visit>
void fields(Example& example, Visit&& visit) {
  visit("command", example.command);
  visit("inputs", example.inputs);
  visit("parameters", example.parameters);
}

template <class Visit>
void fields(Trial& trial, Visit&& visit) {
  visit("name", trial.name);
  visit("inputs", trial.inputs);
  visit("parameters", trial.parameters);
  visit("density", trial.density);
}

template <class Visit>
void fields(Agreement& agreement, Visit&& visit) {
  visit("rule", agreement.rule);
  visit("bound", agreement.bound);
}

template <class Visit>
void fields(OperationDescriptor& operation, Visit&& visit) {
  visit("name", operation.name);
  visit("summary", operation.summary);
  visit("details", operation.details);
  visit("inputs", operation.inputs);
  visit("outputs", operation.outputs);
  visit("parameters", operation.parameters);
  visit("example", operation.example);
  visit("agreement", operation.agreement);
  visit("trials", operation.trials);
}

template <class Visit>
void fields(FormatDescriptor& format, Visit&& visit) {
  visit("name", format.name);
  visit("summary", format.summary);
  visit("extensions", format.extensions);
  visit("reads", format.reads);
  visit("writes", format.writes);
  visit("holds", format.holds);
  visit("options", format.options);
}

template <class Visit>
void fields(SourceDescriptor& source, Visit&& visit) {
  visit("name", source.name);
  visit("summary", source.summary);
  visit("address", source.address);
  visit("options", source.options);
}

template <class T>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

/// Enumerations become their names, vectors lists, and structs groups.
template <class T>
Attributes to_tree(T value) {  // NOLINT(performance-unnecessary-value-param): most types move
  if constexpr (std::is_enum_v<T>) {
    return to_string(value);
  } else if constexpr (std::is_same_v<T, Shape>) {
    return std::vector<Index>(value.begin(), value.end());
  } else if constexpr (std::is_convertible_v<T, Attributes>) {
    return Attributes(std::move(value));
  } else if constexpr (is_vector<T>) {
    Attributes list = Attributes::list();
    for (auto& item : value) list.push_back(to_tree(std::move(item)));
    return list;
  } else {
    Attributes group;
    fields(value,
           [&](const char* name, auto& field) { group.set(name, to_tree(std::move(field))); });
    return group;
  }
}

/// The reverse. What the tree lacks keeps its default, and what it has beyond is ignored.
template <class T>
void from_tree(const Attributes& tree, T& value) {
  if (tree.is_none()) return;
  if constexpr (std::is_same_v<T, Attributes>) {
    value = tree;
  } else if constexpr (std::is_enum_v<T>) {
    try {
      for (int i = 0; to_string(value = static_cast<T>(i)) != tree.text();) ++i;
    } catch (const std::out_of_range&) {
      fail("'", tree.text(), "' is not known");
    }
  } else if constexpr (std::is_same_v<T, Shape>) {
    for (const Index extent : tree.integers()) value.push_back(extent);
  } else if constexpr (std::is_same_v<T, bool>) {
    value = tree.boolean();
  } else if constexpr (std::is_same_v<T, double>) {
    value = tree.real();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = tree.text();
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    value = tree.texts();
  } else if constexpr (is_vector<T>) {
    for (const auto& item : tree.members()) from_tree(item.value, value.emplace_back());
  } else {
    fields(value, [&](const char* name, auto& field) {
      about(name, [&] { from_tree(tree[name], field); });
    });
  }
}

}  // namespace plenor::abi
