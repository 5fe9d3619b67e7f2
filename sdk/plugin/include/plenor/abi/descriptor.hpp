// How operations and formats describe themselves. Flags, help, validation and forms come from here.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "plenor/abi/spec.hpp"

namespace plenor {

/// A typed setting. Names are in snake_case; the command line spells `z_a` as `--z-a`.
///
///     Parameter::real("sigma", "The width of the blur").above(0).unit("pixels").by_default(1)
///
/// Without a default it must be given, unless it is optional: then a plan finds none.
struct Parameter {
  /// The text that users write, and the Attributes that a plan gets.
  enum class Type {
    flag,      ///< `--raw`: a boolean, false by default
    integer,   ///< `15`
    real,      ///< `0.5`
    text,      ///< any
    choice,    ///< one of `choices`: text
    path,      ///< of a file that the plugin opens itself: text
    region,    ///< `x,y,width,height`: four integers
    size,      ///< `640x480`, or `30` for both: two integers, width first
    spans,     ///< `first:count[,first:count...]`: integers, in pairs
    integers,  ///< `1,2,3`
    reals,     ///< `1,2.5`, or `first:last:count` with both ends included
  };

  std::string name;
  Type type = Type::text;
  std::string summary;
  Attributes default_value;  ///< typed, or as text
  bool is_optional = false;
  Attributes minimum;  ///< of each number
  bool excludes_minimum = false;
  Attributes maximum;
  std::string units;
  /// The values of a choice. On other types, words that pass as text in place of a value.
  std::vector<std::string> choices;

  static Parameter of(Type type, std::string name, std::string summary) {
    Parameter parameter;
    parameter.name = std::move(name);
    parameter.type = type;
    parameter.summary = std::move(summary);
    return parameter;
  }
  static Parameter flag(std::string name, std::string summary) {
    return of(Type::flag, std::move(name), std::move(summary)).by_default(false);
  }
  static Parameter integer(std::string name, std::string summary) {
    return of(Type::integer, std::move(name), std::move(summary));
  }
  static Parameter real(std::string name, std::string summary) {
    return of(Type::real, std::move(name), std::move(summary));
  }
  /// The first choice is the default.
  static Parameter choice(std::string name, std::string summary, std::vector<std::string> choices) {
    const std::string first = choices.at(0);
    return of(Type::choice, std::move(name), std::move(summary))
        .by_default(first)
        .or_words(std::move(choices));
  }

  Parameter by_default(Attributes value) const { return with(&Parameter::default_value, value); }
  Parameter optional() const {
    return with(&Parameter::is_optional, true).with(&Parameter::default_value, Attributes());
  }
  Parameter at_least(double least) const { return with(&Parameter::minimum, least); }
  Parameter above(double bound) const {
    return at_least(bound).with(&Parameter::excludes_minimum, true);
  }
  Parameter at_most(double most) const { return with(&Parameter::maximum, most); }
  Parameter between(double least, double most) const { return at_least(least).at_most(most); }
  Parameter unit(std::string text) const { return with(&Parameter::units, text); }
  Parameter or_words(std::vector<std::string> words) const {
    return with(&Parameter::choices, words);
  }

  bool required() const { return !is_optional && default_value.is_none(); }

 private:
  template <class Field, class Value>
  Parameter with(Field Parameter::*field, Value&& value) const {
    Parameter changed = *this;
    changed.*field =
        std::move(value);  // NOLINT(bugprone-move-forwarding-reference): all are copies
    return changed;
  }
};

inline std::string to_string(Parameter::Type type) {
  constexpr std::array names{"flag",   "integer", "real",  "text",     "choice", "path",
                             "region", "size",    "spans", "integers", "reals"};
  return names.at(static_cast<std::size_t>(type));
}

struct Input {
  enum class Use {
    required,
    optional,
    repeated,  ///< one or more, last among the positional ones; each may be given as LABEL=FILE
    named,     ///< optional, and on the command line only as `--NAME FILE`
  };

  std::string name;
  std::string summary;
  Use use = Use::required;
  Kind kind = Kind::array;
};

inline std::string to_string(Input::Use use) {
  constexpr std::array names{"required", "optional", "repeated", "named"};
  return names.at(static_cast<std::size_t>(use));
}

struct Output {
  std::string name;
  std::string summary;
  Kind kind = Kind::array;
  /// What it is, to match a format's `holds`: "picture", "cloud". Empty means its kind's name.
  /// A file takes the first output whose content it holds, or else the first of a kind it writes.
  std::string content{};
  /// If another output is written as a folder, this one goes into it under this file name.
  std::string companion{};
  /// Under Agreement::Rule::score, it measures the results' quality, and agrees as by `relative`.
  bool is_score = false;
};

/// A small call that shows the operation in help, and that checks run on seeded random inputs.
struct Example {
  std::string command;  ///< what follows `plenor NAME`
  /// A table or a tree has its attributes as its content.
  std::vector<Spec> inputs{};
  Attributes parameters{};
};

/// A further call for checks to run, to reach kernels that the example does not.
struct Trial {
  std::string name;  ///< what is special about it: "float32", "a wide window"
  std::vector<Spec> inputs{};
  Attributes parameters{};
  double density = 1;  ///< the share of the inputs' elements that are random; the rest are 0
};

/// How results agree across tilings and devices.
struct Agreement {
  enum class Rule {
    exact,
    relative,  ///< within `bound` times the largest magnitude (and at least 1 for integers)
    share,     ///< all but a share `bound` of the elements are within 1
    score,     ///< results differ, and only their quality is comparable
  };
  Rule rule = Rule::exact;
  double bound = 0;
};

inline std::string to_string(Agreement::Rule rule) {
  constexpr std::array names{"exact", "relative", "share", "score"};
  return names.at(static_cast<std::size_t>(rule));
}

struct OperationDescriptor {
  std::string name;     ///< "engine.operation"
  std::string summary;  ///< one line
  std::string details;  ///< for help
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<Parameter> parameters;
  Example example;
  Agreement agreement;
  std::vector<Trial> trials{};
};

struct FormatDescriptor {
  std::string name;
  std::string summary;
  /// In lower case, with the dot. "/" stands for a folder, which is a path with no extension.
  std::vector<std::string> extensions;
  bool reads = true;
  /// The kinds of value that it writes; none for a format that only reads.
  std::vector<Kind> writes;
  /// The contents that it is made for: see Output::content.
  std::vector<std::string> holds;
  /// Accepted on any command, so each needs a default or is optional. Formats may share a name.
  std::vector<Parameter> options;
};

/// Where a stream's frames can come from, such as a camera.
struct SourceDescriptor {
  std::string name;
  std::string summary;
  std::string address;  ///< how users name one: "shm:NAME"
  /// Accepted on any command, as a format's are.
  std::vector<Parameter> options;
};

}  // namespace plenor
