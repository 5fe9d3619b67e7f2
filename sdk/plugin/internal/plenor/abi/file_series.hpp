// Which files belong together, in what order, and which of them are missing.
#pragma once

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "plenor/abi/attributes.hpp"
#include "plenor/abi/dtype.hpp"
#include "plenor/abi/file_names.hpp"

namespace plenor {

/// Files whose names differ only in their numbers, in the order of those.
struct FileSeries {
  struct Gap {
    std::size_t at;  ///< the first file after it
    Index files;
    Index step;  ///< between the numbers of neighbours, or 0 if they are not whole
    std::string missing;
  };

  std::vector<std::string> names;
  std::string wildcard;
  bool numbered = false;
  /// Several extents if the numbers count several axes, such as "z03_ch1".
  Shape shape;
  /// T, Z or C for each extent; empty if the names do not say.
  std::string axes;
  std::vector<Gap> gaps;
  /// Of the first file, if the numbers count files.
  std::optional<Index> first_number;
};

namespace detail {

/// Names of one pattern, with the values of their numbers.
class NameGroup {
 public:
  explicit NameGroup(std::vector<NumberedName> names) {
    for (NumberedName& name : names) rows_.push_back({std::move(name), {}});
    for (std::size_t field = 0; field < front().numbers.size(); ++field) read_values(field);
    std::sort(rows_.begin(), rows_.end(),
              [](const Row& a, const Row& b) { return a.values < b.values; });
    for (std::size_t i = 1; i < rows_.size(); ++i) {
      if (rows_[i].values != rows_[i - 1].values) continue;
      fail(rows_[i - 1].name.text, " and ", rows_[i].name.text,
           " have the same number; move one of them away");
    }
  }

  void add_to(std::vector<FileSeries>& found, bool grids) const {
    FileSeries series{{}, wildcard(), !front().numbers.empty(), {Index(rows_.size())}, {}, {}, {}};
    for (const Row& row : rows_) series.names.push_back(row.name.text);
    if (varying_.size() > 1 && !is_one_run()) {
      if (!grids || !describe_grid(series)) return split(found);
    } else if (!varying_.empty()) {
      if (letter(varying_.front()) != 0 && varying_.size() == 1) series.axes = letter(varying_[0]);
      find_gaps(series);
    }
    found.push_back(std::move(series));
  }

 private:
  struct Row {
    NumberedName name;
    std::vector<long double> values;
  };

  const NumberedName& front() const { return rows_.front().name; }

  void read_values(std::size_t field) {
    int fewest_dashes = front().numbers[field].dashes;
    std::map<long double, int> decimals;
    bool dot_separates = false;  // as in "run1.1" and "run1.10"
    for (const Row& row : rows_) {
      const NameNumber& number = row.name.numbers[field];
      fewest_dashes = std::min(fewest_dashes, number.dashes);
      const int known =
          decimals.emplace(number.whole + number.fraction, number.decimals).first->second;
      dot_separates |= number.fraction > 0 && known != number.decimals;
    }
    // A dash that every name has separates, unless another separator comes before it.
    const std::size_t dash = front().numbers[field].begin - front().numbers[field].dashes;
    if (dash == 0 || front().text.find_first_of("_=/", dash - 1) == dash - 1) fewest_dashes = 0;
    std::set<long double> distinct;
    for (Row& row : rows_) {
      const NameNumber& number = row.name.numbers[field];
      const long double scale = dot_separates ? std::pow(10.0L, number.decimals - 9) : 1;
      const long double size = number.whole + number.fraction * scale;
      distinct.insert(row.values.emplace_back(number.dashes > fewest_dashes ? -size : size));
    }
    distinct_.emplace_back(distinct.begin(), distinct.end());
    if (distinct.size() > 1) varying_.push_back(field);
  }

  char letter(std::size_t field) const {
    const std::string label = concat(' ', front().label(field), ' ');
    const auto among = [&](std::string_view labels) { return labels.find(label) < labels.size(); };
    if (among(" z slice plane section ")) return 'Z';
    if (among(" c ch chan channel w ")) return 'C';
    return among(" t tp time ") ? 'T' : 0;
  }

  bool is_folder(std::size_t field) const {
    const NameNumber& number = front().numbers[field];
    return front().text[number.end] == '/' &&
           (number.begin == 0 || front().text[number.begin - 1] == '/');
  }

  /// The share of neighbours whose numbers in a field are as `holds` wants them.
  template <class Holds>
  double share(std::size_t field, Holds holds) const {
    double count = 0;
    for (std::size_t i = 1; i < rows_.size(); ++i) {
      if (holds(rows_[i].values[field] - rows_[i - 1].values[field])) ++count;
    }
    return count / static_cast<double>(rows_.size() - 1);
  }

  bool rises(std::size_t field) const {
    return share(field, [](long double step) { return step > 0; }) == 1;
  }

  /// Whether several numbers give one order: a counter beside a clock, or in numbered folders.
  bool is_one_run() const {
    const auto any = [&](auto holds) {
      return std::any_of(varying_.begin(), varying_.end(), holds);
    };
    if (any([&](std::size_t field) {
          return letter(field) == 'C' || front().label(field).rfind("cam", 0) == 0;
        })) {
      return false;
    }
    if (any([&](std::size_t field) { return rises(field); })) return true;
    if (std::all_of(varying_.begin(), varying_.end() - 1,
                    [&](std::size_t field) { return is_folder(field); })) {
      return true;
    }
    const bool counts = share(varying_.back(), [](long double step) { return step == 1; }) >= 0.5;
    return front().numbers[varying_.front()].is_clock && !counts;
  }

  bool describe_grid(FileSeries& series) const {
    Shape shape;
    std::string axes;
    double cells = 1;
    for (const std::size_t field : varying_) {
      if (letter(field) == 0 || axes.find(letter(field)) != std::string::npos) return false;
      const std::vector<long double>& values = distinct_[field];
      const long double step = letter(field) == 'C' ? 0 : regular_step(field, values);
      if (step > 0 && values.back() - values.front() > step * (values.size() - 0.5L)) return false;
      axes += letter(field);
      shape.push_back(static_cast<Index>(values.size()));
      cells *= static_cast<double>(values.size());
    }
    if (cells != static_cast<double>(rows_.size())) return false;
    series.shape = shape;
    series.axes = axes;
    return true;
  }

  /// Makes a series for each channel, or else of each run of the number that has the most values.
  void split(std::vector<FileSeries>& found) const {
    const auto weight = [&](std::size_t field) {
      return letter(field) == 'C' ? 0 : distinct_[field].size();
    };
    const std::size_t runs = *std::max_element(
        varying_.rbegin(), varying_.rend(), [&](auto a, auto b) { return weight(a) < weight(b); });
    std::map<std::vector<long double>, std::vector<NumberedName>> parts;
    for (const Row& row : rows_) {
      std::vector<long double> others = row.values;
      others[runs] = 0;
      parts[others].push_back(row.name);
    }
    for (auto& [others, names] : parts) NameGroup(std::move(names)).add_to(found, false);
  }

  /// The step in which rising values count, or 0 for readings of a clock or a stage.
  long double regular_step(std::size_t field, const std::vector<long double>& values) const {
    const NameNumber& number = front().numbers[field];
    const bool time_of_day = number.end - number.begin == 6 && values.front() >= 10000 &&
                             std::all_of(values.begin(), values.end(), [](long double value) {
                               return value < 240000 && std::fmod(value, 100.0L) < 60;
                             });
    if (number.is_clock || time_of_day || values.size() < 2) return 0;
    std::vector<long double> steps(values.size() - 1);
    std::transform(values.begin() + 1, values.end(), values.begin(), steps.begin(), std::minus());
    const long double least = *std::min_element(steps.begin(), steps.end());
    std::size_t plain = 0;
    for (const long double step : steps) {
      if (std::abs(std::remainder(step, least)) > 1e-6L * least) return 0;
      if (step < 1.5L * least) ++plain;
    }
    // A few uneven readings may be multiples of one step by chance.
    const long double places = (values.back() - values.front()) / least + 1;
    const bool half_even = 2 * plain >= steps.size();
    const bool counts = least == 1 ? half_even || places <= 2 * values.size()
                                   : (half_even && plain > 1) || places < values.size() + 1.5L;
    return counts ? least : 0;
  }

  void find_gaps(FileSeries& series) const {
    // The last number that counts all the files; or else the last, which starts anew in each
    // folder.
    std::size_t field = varying_.back();
    for (const std::size_t other : varying_) {
      if (rises(other) && regular_step(other, distinct_[other]) > 0) field = other;
    }
    const long double step = regular_step(field, distinct_[field]);
    if (step == 0 || letter(field) == 'C' || !(rises(field) || is_folder(varying_.front()))) return;
    const bool whole = std::all_of(rows_.begin(), rows_.end(), [&](const Row& row) {
      return row.name.numbers[field].decimals == 0;
    });
    if (whole) series.first_number = static_cast<Index>(rows_.front().values[field]);
    for (std::size_t i = 1; i < rows_.size(); ++i) {
      const long double to = rows_[i].values[field];
      const long double earlier = rows_[i - 1].values[field];
      const long double from = to > earlier ? earlier + step : distinct_[field].front();
      const Index files = std::llround(std::min((to - from) / step, 1e9L));
      if (files <= 0) continue;
      std::string missing =
          concat("what lies between ", rows_[i - 1].name.text, " and ", rows_[i].name.text);
      if (whole && from >= 0) {
        missing = renumbered(rows_[i].name, field, from);
        if (files > 1) missing += " to " + renumbered(rows_[i].name, field, to - step);
      }
      series.gaps.push_back({i, files, whole ? static_cast<Index>(step) : 0, missing});
    }
  }

  std::string renumbered(const NumberedName& name, std::size_t field, long double value) const {
    const NameNumber& number = name.numbers[field];
    const std::size_t width = front().numbers[field].end - front().numbers[field].begin;
    std::string digits = to_text(static_cast<Index>(value));
    digits.insert(0, width - std::min(width, digits.size()), '0');
    return name.text.substr(0, number.begin) + digits + name.text.substr(number.end);
  }

  std::string wildcard() const {
    std::string text = front().text;
    const std::string extension = text.substr(front().extension);
    if (std::any_of(rows_.begin(), rows_.end(), [&](const Row& row) {
          return row.name.text.substr(row.name.extension) != extension;
        })) {
      text.replace(front().extension, extension.size(), ".*");
    }
    for (auto field = varying_.rbegin(); field != varying_.rend(); ++field) {
      const NameNumber& number = front().numbers[*field];
      const std::size_t begin = number.begin - (rows_.front().values[*field] < 0 ? 1 : 0);
      text.replace(begin, number.end - begin, "*");
    }
    return text;
  }

  std::vector<Row> rows_;
  std::vector<std::vector<long double>> distinct_;  ///< the values of each field, rising
  std::vector<std::size_t> varying_;
};

}  // namespace detail

/// Sorts names, or paths below one folder, into series. With `grids`, numbers that count several
/// axes in full make one series. Throws Error if two names have the same numbers.
inline std::vector<FileSeries> find_file_series(const std::vector<std::string>& names, bool grids) {
  std::map<std::string, std::vector<NumberedName>> groups;
  for (const std::string& text : names) {
    NumberedName name(text);
    const std::string key = name.numbers.empty() ? text : name.pattern;
    groups[key].push_back(std::move(name));
  }
  std::vector<FileSeries> found;
  for (auto& [key, group] : groups) detail::NameGroup(std::move(group)).add_to(found, grids);
  return found;
}

/// A line for each series, with the wildcard that chooses it.
inline std::string list_series(const std::vector<FileSeries>& found, std::string folder) {
  constexpr std::size_t most = 40;
  if (!folder.empty() && folder.back() != '/') folder += '/';
  std::string text;
  for (std::size_t i = 0; i < std::min(found.size(), most); ++i) {
    const std::size_t count = found[i].names.size();
    text +=
        concat("\n  '", folder, found[i].wildcard, "'  (", count, count > 1 ? " files)" : " file)");
  }
  return found.size() > most ? concat(text, "\n  and ", found.size() - most, " more") : text;
}

/// What a user's wildcard stands for, of the `names` that it matches: the series that list_series
/// shows as that wildcard, or else all of them.
inline FileSeries series_for_wildcard(std::vector<std::string> names, const std::string& wildcard,
                                      bool grids) {
  for (FileSeries& series : find_file_series(names, grids)) {
    if (series.names.size() == names.size() || series.wildcard == wildcard)
      return std::move(series);
  }
  std::sort(names.begin(), names.end(), [](const std::string& a, const std::string& b) {
    return decimal_less(lower_case(a.substr(0, a.find_last_of('.'))),
                        lower_case(b.substr(0, b.find_last_of('.'))));
  });
  const auto count = static_cast<Index>(names.size());
  return {std::move(names), wildcard, false, {count}, {}, {}, {}};
}

/// Sets the attributes `gaps` and `first_number` of the array that has `lengths` entries of its
/// first axis from each file. Returns a warning if there are gaps.
inline std::string describe_gaps(const FileSeries& series, const std::vector<Index>& lengths,
                                 Attributes& attributes) {
  if (series.first_number) attributes.set("first_number", *series.first_number);
  std::vector<Index> starts{0};
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(starts));
  const Index usual = *std::max_element(lengths.begin(), lengths.end());
  Attributes gaps;
  std::vector<std::string> missing;
  for (const FileSeries::Gap& gap : series.gaps) {
    // Files may be named after their first frames.
    if (gap.step > 1 && (gap.files + 1) * gap.step == lengths[gap.at - 1]) continue;
    gaps.push_back(Attributes::group(
        {{"at", starts[gap.at]}, {"count", gap.files * usual}, {"missing", gap.missing}}));
    if (missing.size() < 10) missing.push_back(gap.missing);
  }
  if (missing.empty()) return "";
  attributes.set("gaps", gaps);
  return concat("the numbers have a gap; missing: ", join(missing, ", "),
                gaps.size() > missing.size() ? " and more" : "");
}

}  // namespace plenor
