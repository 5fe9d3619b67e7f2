// A tree of typed values: parameters, metadata, descriptors and tables.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "plenor/abi/error.hpp"

namespace plenor {

/// A value like JSON's, with typed arrays. A table is a group whose members are arrays of one
/// length. Accessors throw Error if the value is of another type; an integer also reads as a real.
class Attributes {
 public:
  enum class Type { none, boolean, integer, real, text, integers, reals, texts, group, list };
  struct Member;

  Attributes() = default;
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  Attributes(Number number) {
    if constexpr (std::is_floating_point_v<Number>) {
      type_ = Type::real;
      real_ = number;
    } else {
      type_ = std::is_same_v<Number, bool> ? Type::boolean : Type::integer;
      integer_ = static_cast<std::int64_t>(number);
    }
  }
  Attributes(std::string text) : type_(Type::text), text_(std::move(text)) {}
  Attributes(const char* text) : Attributes(std::string(text)) {}
  Attributes(std::vector<std::int64_t> values)
      : type_(Type::integers), integers_(std::move(values)) {}
  Attributes(std::vector<double> values) : type_(Type::reals), reals_(std::move(values)) {}
  Attributes(std::vector<std::string> values) : type_(Type::texts), texts_(std::move(values)) {}

  /// `Attributes::group({{"z_a", 0}, {"method", "dense"}})`
  static Attributes group(std::initializer_list<Member> members = {});
  static Attributes list();

  Type type() const { return type_; }
  bool is_none() const { return type_ == Type::none; }
  bool is_number() const { return type_ == Type::integer || type_ == Type::real; }
  bool is_text() const { return type_ == Type::text; }
  bool is_group() const { return type_ == Type::group; }

  bool boolean() const { return as(Type::boolean).integer_ != 0; }
  std::int64_t integer() const { return as(Type::integer).integer_; }
  double real() const {
    return type_ == Type::integer ? static_cast<double>(integer_) : as(Type::real).real_;
  }
  const std::string& text() const { return as(Type::text).text_; }
  const std::vector<std::int64_t>& integers() const { return as(Type::integers).integers_; }
  const std::vector<double>& reals() const { return as(Type::reals).reals_; }
  const std::vector<std::string>& texts() const { return as(Type::texts).texts_; }

  /// Any number or array of numbers, as reals.
  std::vector<double> numbers() const {
    if (is_number()) return {real()};
    if (type_ == Type::integers) return {integers_.begin(), integers_.end()};
    return reals();
  }

  /// The length of an array, list or group; 0 for the rest.
  std::size_t size() const {
    return integers_.size() + reals_.size() + texts_.size() + members_.size();
  }

  /// Of a group in the order they were set, or the unnamed items of a list; empty for the rest.
  const std::vector<Member>& members() const { return members_; }
  /// The member of that name, or a value of type none.
  const Attributes& operator[](std::string_view name) const;
  bool has(std::string_view name) const { return !(*this)[name].is_none(); }
  /// Adds or replaces a member. None becomes a group first.
  Attributes& set(std::string_view name, Attributes value);
  void erase(std::string_view name);
  /// Adds an item to a list. None becomes a list first.
  Attributes& push_back(Attributes item);

  /// The number of rows of a table.
  std::size_t rows() const;
  /// Appends the rows of a table with the same columns.
  void append_rows(const Attributes& table);

  friend bool operator==(const Attributes& a, const Attributes& b);
  friend bool operator!=(const Attributes& a, const Attributes& b) { return !(a == b); }

 private:
  const Attributes& as(Type type) const;

  Type type_ = Type::none;
  std::int64_t integer_ = 0;
  double real_ = 0;
  std::string text_;
  std::vector<std::int64_t> integers_;
  std::vector<double> reals_;
  std::vector<std::string> texts_;
  std::vector<Member> members_;
};

struct Attributes::Member {
  std::string name;
  Attributes value;

  friend bool operator==(const Member& a, const Member& b) {
    return a.name == b.name && a.value == b.value;
  }
};

inline std::string to_string(Attributes::Type type) {
  constexpr std::array names{"none",     "boolean", "integer", "real",  "text",
                             "integers", "reals",   "texts",   "group", "list"};
  return names.at(static_cast<std::size_t>(type));
}

inline Attributes Attributes::group(std::initializer_list<Member> members) {
  Attributes group;
  group.type_ = Type::group;
  group.members_ = members;
  return group;
}

inline Attributes Attributes::list() {
  Attributes list;
  list.type_ = Type::list;
  return list;
}

inline const Attributes& Attributes::as(Type type) const {
  if (type_ != type) fail("expected an attribute of type ", type, ", but found ", type_);
  return *this;
}

inline const Attributes& Attributes::operator[](std::string_view name) const {
  for (const Member& member : members_) {
    if (member.name == name) return member.value;
  }
  static const Attributes none;
  return none;
}

inline Attributes& Attributes::set(std::string_view name, Attributes value) {
  if (is_none()) type_ = Type::group;
  as(Type::group);
  for (Member& member : members_) {
    if (member.name == name) {
      member.value = std::move(value);
      return *this;
    }
  }
  members_.push_back({std::string(name), std::move(value)});
  return *this;
}

inline void Attributes::erase(std::string_view name) {
  const auto named = [&](const Member& member) { return member.name == name; };
  members_.erase(std::remove_if(members_.begin(), members_.end(), named), members_.end());
}

inline Attributes& Attributes::push_back(Attributes item) {
  if (is_none()) type_ = Type::list;
  as(Type::list);
  members_.push_back({{}, std::move(item)});
  return *this;
}

inline std::size_t Attributes::rows() const {
  return members_.empty() ? 0 : members_.front().value.size();
}

inline void Attributes::append_rows(const Attributes& table) {
  const auto extend = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  for (auto& [name, column] : members_) {
    const Attributes& more = table[name];
    if (more.type_ != column.type_ || more.size() != table.rows()) {
      fail("the appended rows lack a full column '", name, "' of type ", column.type_);
    }
    extend(column.integers_, more.integers_);
    extend(column.reals_, more.reals_);
    extend(column.texts_, more.texts_);
  }
}

inline bool operator==(const Attributes& a, const Attributes& b) {
  return a.type_ == b.type_ && a.integer_ == b.integer_ && a.real_ == b.real_ &&
         a.text_ == b.text_ && a.integers_ == b.integers_ && a.reals_ == b.reals_ &&
         a.texts_ == b.texts_ && a.members_ == b.members_;
}

/// A scalar or an array as one line, with commas between items. Groups and lists nest in braces.
inline std::string to_string(const Attributes& value) {
  using Type = Attributes::Type;
  switch (value.type()) {
    case Type::none: return "";
    case Type::boolean: return to_text(value.boolean());
    case Type::integer: return to_text(value.integer());
    case Type::real: return to_text(value.real());
    case Type::text: return value.text();
    case Type::integers: return join(value.integers(), ",");
    case Type::reals: return join(value.reals(), ",");
    case Type::texts: return join(value.texts(), ",");
    default: break;
  }
  std::vector<std::string> members;
  for (const auto& [name, member] : value.members()) {
    members.push_back((name.empty() ? name : name + ": ") + to_string(member));
  }
  return "{" + join(members, ", ") + "}";
}

namespace abi {

/// Lends Attributes to the other side. They must outlive the view, unchanged.
class AttributesView {
 public:
  explicit AttributesView(const Attributes& attributes) { fill(root_, "", attributes); }
  explicit AttributesView(Attributes&&) = delete;
  AttributesView(const AttributesView&) = delete;
  AttributesView& operator=(const AttributesView&) = delete;
  ~AttributesView() = default;

  const plenor_attribute* get() const { return &root_.attribute; }

 private:
  struct Node {
    plenor_attribute attribute{};
    std::int64_t integer = 0;
    double real = 0;
    std::vector<const char*> texts;
    std::vector<plenor_attribute> members;
    std::vector<Node> children;
  };

  static void fill(Node& node, const char* name, const Attributes& value) {
    using Type = Attributes::Type;
    const void* data = nullptr;
    switch (value.type()) {
      case Type::none: break;
      case Type::boolean: data = &(node.integer = value.boolean() ? 1 : 0); break;
      case Type::integer: data = &(node.integer = value.integer()); break;
      case Type::real: data = &(node.real = value.real()); break;
      case Type::text: data = value.text().c_str(); break;
      case Type::integers: data = value.integers().data(); break;
      case Type::reals: data = value.reals().data(); break;
      case Type::texts:
        for (const std::string& text : value.texts()) node.texts.push_back(text.c_str());
        data = node.texts.data();
        break;
      case Type::group:
      case Type::list:
        node.children.reserve(value.size());
        for (const auto& [member_name, member] : value.members()) {
          fill(node.children.emplace_back(), member_name.c_str(), member);
          node.members.push_back(node.children.back().attribute);
        }
        data = node.members.data();
    }
    node.attribute = {name, static_cast<std::int32_t>(value.type()), value.size(), data};
  }

  Node root_;
};

/// Copies a tree from the other side. NULL gives none; a malformed tree throws Error.
inline Attributes copy(const plenor_attribute* attribute, int depth = 0) {
  if (attribute == nullptr || attribute->type == PLENOR_NONE) return {};
  const bool scalar = attribute->type <= PLENOR_TEXT;
  if (depth > 64 || (attribute->data == nullptr && (scalar || attribute->count > 0))) {
    fail("the attribute '", text(attribute->name), "' has no data or is nested too deeply");
  }
  const auto* integers = static_cast<const std::int64_t*>(attribute->data);
  const auto* reals = static_cast<const double*>(attribute->data);
  const auto* texts = static_cast<const char* const*>(attribute->data);
  const auto* members = static_cast<const plenor_attribute*>(attribute->data);
  const std::size_t count = attribute->count;
  switch (attribute->type) {
    case PLENOR_BOOLEAN: return *integers != 0;
    case PLENOR_INTEGER: return *integers;
    case PLENOR_REAL: return *reals;
    case PLENOR_TEXT: return static_cast<const char*>(attribute->data);
    case PLENOR_INTEGERS: return std::vector<std::int64_t>(integers, integers + count);
    case PLENOR_REALS: return std::vector<double>(reals, reals + count);
    case PLENOR_TEXTS: {
      std::vector<std::string> copies(count);
      std::transform(texts, texts + count, copies.begin(), text);
      return copies;
    }
    case PLENOR_GROUP: {
      Attributes group = Attributes::group();
      for (std::size_t i = 0; i < count; ++i) {
        group.set(text(members[i].name), copy(&members[i], depth + 1));
      }
      return group;
    }
    case PLENOR_LIST: {
      Attributes list = Attributes::list();
      for (std::size_t i = 0; i < count; ++i) list.push_back(copy(&members[i], depth + 1));
      return list;
    }
    default: fail("the attribute '", text(attribute->name), "' has an unknown type");
  }
}

}  // namespace abi
}  // namespace plenor
