#include "formula.hpp"

#include "formula_functions.hpp"

namespace plenor::improc {
namespace {

constexpr std::size_t max_length = 4096;
constexpr int max_depth = 48;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_name_letter(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z') || static_cast<unsigned char>(letter) >= 0x80;
}

/// A parsed part of a formula. On the host its values are in a row: first come the inputs' rows,
/// then the numbers', then one for each call.
struct Term {
  enum class Kind { input, number, call };
  Kind kind;
  std::size_t number;
  std::string opencl;
  int depth = 0;
};

struct Call {
  plugin::PointFunction function;
  std::vector<Term> arguments;
};

/// Recursive descent, from the operator that binds least to the one that binds most.
class Parser {
 public:
  Parser(std::string_view text, const std::vector<std::string>& inputs)
      : text_(text), inputs_(inputs) {}

  Term whole() {
    Term term = choice();
    if (take(",")) fault("a comma outside a function's brackets (decimals take a point)", 1);
    if (at_ < text_.size()) fault("expected an operator");
    return term;
  }

  std::vector<double> numbers;
  std::vector<Call> calls;

 private:
  Term choice() {
    Term condition = binary(0);
    if (!take("?")) return condition;
    const Term yes = nested(&Parser::choice);
    expect(":");
    return call("where", {condition, yes, nested(&Parser::choice)});
  }

  Term binary(std::size_t level) {
    constexpr std::array<std::array<std::string_view, 6>, 5> levels{
        {{"||"}, {"&&"}, {"<=", ">=", "==", "!=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}}};
    constexpr std::size_t comparisons = 2;
    if (level == levels.size()) return unary();
    Term left = binary(level + 1);
    for (bool first = true;; first = false) {
      const auto* sign = std::find_if(levels[level].begin(), levels[level].end(),
                                      [&](std::string_view s) { return !s.empty() && take(s); });
      if (sign == levels[level].end()) return left;
      if (level == comparisons && !first) fault("join two comparisons with &&", sign->size());
      left = call(*sign, {left, binary(level + 1)});
    }
  }

  Term unary() {
    if (take("-")) return call("-", {nested(&Parser::unary)});
    if (take("!")) return call("!", {nested(&Parser::unary)});
    if (take("+")) return nested(&Parser::unary);
    Term base = atom();
    if (!take("^") && !take("**")) return base;
    const Term power = nested(&Parser::unary);
    // Squares are common, and a product is both exact and far quicker than pow.
    const bool square = power.kind == Term::Kind::number && numbers[power.number] == 2;
    return square && base.opencl.size() < 200 ? call("*", {base, base})
                                              : call("pow", {base, power});
  }

  Term atom() {
    if (take("(")) {
      Term inner = nested(&Parser::choice);
      expect(")");
      return inner;
    }
    const std::string_view word = take_word();
    if (word.empty()) fault("expected a number, a name or '('");
    if (is_digit(word[0]) || word[0] == '.') {
      const std::optional<double> value = parse_number<double>(word);
      if (!value) fault(concat('\'', word, "' is not a number"), word.size());
      return number(*value);
    }
    const std::size_t start = at_ - word.size();
    if (take("(")) return function(word, start);
    const auto input =
        static_cast<std::size_t>(std::find(inputs_.begin(), inputs_.end(), word) - inputs_.begin());
    if (input < inputs_.size()) return {Term::Kind::input, input, operand_name(input)};
    if (word == "pi") return number(std::acos(-1.0));
    if (word == "nan") return number(std::nan(""));
    if (word == "inf") return number(HUGE_VAL);
    fault(concat("no input is named '", word, "'; the inputs are ", join(inputs_, ", ")),
          at_ - start);
  }

  Term function(std::string_view name, std::size_t start) {
    std::vector<std::string_view> names;
    std::size_t arity = 0;
    for (const FormulaFunction& known : functions_) {
      if (is_name_letter(known.name[0])) names.push_back(known.name);
      if (known.name == name) arity = known.arity;
    }
    if (arity == 0) {
      fault(concat("no function is named '", name, "'; there are ", join(names, ", ")),
            at_ - start);
    }
    std::vector<Term> arguments{nested(&Parser::choice)};
    while (take(",")) arguments.push_back(nested(&Parser::choice));
    expect(")");
    if (arguments.size() != arity) {
      fault(concat(name, " takes ", arity, arity == 1 ? " value" : " values", ", not ",
                   arguments.size()),
            at_ - start);
    }
    return call(name, arguments);
  }

  Term call(std::string_view name, const std::vector<Term>& arguments) {
    const auto known = std::find_if(functions_.begin(), functions_.end(), [&](const auto& each) {
      return each.name == name && each.arity == arguments.size();
    });
    Term term{Term::Kind::call, calls.size(), ""};
    auto argument = arguments.begin();
    for (const char letter : known->opencl) {
      if (letter == '$') term.depth = std::max(term.depth, argument->depth + 1);
      term.opencl += letter == '$' ? (argument++)->opencl : std::string(1, letter);
    }
    // Drivers' compilers limit the nesting of brackets, and a call may open two.
    if (term.depth > 2 * max_depth) fault(concat("over ", 2 * max_depth, " operations in a row"));
    calls.push_back({known->on_host, arguments});
    return term;
  }

  Term number(double value) {
    if (numbers.size() == plugin::PointChain::max_numbers) {
      fault(concat("over ", numbers.size(), " numbers"));
    }
    numbers.push_back(value);
    return {Term::Kind::number, numbers.size() - 1, concat("number", numbers.size() - 1)};
  }

  Term nested(Term (Parser::*rule)()) {
    if (++depth_ > max_depth) fault(concat("nested over ", max_depth, " deep"));
    Term term = (this->*rule)();
    --depth_;
    return term;
  }

  void skip_spaces() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  bool take(std::string_view sign) {
    skip_spaces();
    const bool found = text_.substr(at_, sign.size()) == sign;
    if (found) at_ += sign.size();
    return found;
  }

  void expect(std::string_view sign) {
    if (!take(sign)) fault(concat("expected '", sign, '\''));
  }

  /// A name, or a number such as 1.5e-3.
  std::string_view take_word() {
    const std::size_t start = at_;
    for (; at_ < text_.size(); ++at_) {
      const char letter = text_[at_];
      const bool numeric = is_digit(text_[start]) || text_[start] == '.';
      const bool exponent_sign =
          numeric && (letter == '-' || letter == '+') && (text_[at_ - 1] | ' ') == 'e';
      if (!is_name_letter(letter) && !(numeric && letter == '.') && !exponent_sign) break;
    }
    return text_.substr(start, at_ - start);
  }

  /// The fault lies `back` bytes before the next unread one.
  [[noreturn]] void fault(const std::string& cause, std::size_t back = 0) const {
    const std::size_t place = at_ - back;
    if (place == text_.size()) refuse("--formula, at its end: ", cause);
    refuse("--formula, at character ", place + 1, ": ", cause);
  }

  const std::vector<FormulaFunction> functions_ = formula_functions();
  std::string_view text_;
  const std::vector<std::string>& inputs_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

/// Makes the calls in order, each over a whole row.
struct HostFormula {
  void operator()(DType working, const void* const* rows, void* results, std::size_t count) const {
    const std::size_t bytes = count * static_cast<std::size_t>(traits(working).bytes);
    std::vector<std::byte> made(calls.size() * bytes);
    const auto row_of = [&](const Term& term) -> const void* {
      if (term.kind == Term::Kind::call) return &made[term.number * bytes];
      return rows[term.kind == Term::Kind::input ? term.number : inputs + term.number];
    };
    for (std::size_t i = 0; i < calls.size(); ++i) {
      std::array<const void*, 3> arguments{};
      std::transform(calls[i].arguments.begin(), calls[i].arguments.end(), arguments.begin(),
                     row_of);
      calls[i].function(working, arguments.data(), &made[i * bytes], count);
    }
    std::memcpy(results, row_of(result), bytes);
  }

  std::size_t inputs;
  std::vector<Call> calls;
  Term result;
};

}  // namespace

bool is_formula_name(const std::string& name) {
  return !name.empty() && !is_digit(name[0]) &&
         std::all_of(name.begin(), name.end(), is_name_letter);
}

plugin::PointStep parse_formula(const std::string& text, const std::vector<std::string>& inputs) {
  if (text.size() > max_length) refuse("--formula is longer than ", max_length, " characters");
  Parser parser(text, inputs);
  const Term result = parser.whole();
  plugin::PointStep step{result.opencl, HostFormula{inputs.size(), parser.calls, result}};
  for (std::size_t i = 0; i < parser.numbers.size(); ++i) {
    step.numbers.set(concat("number", i), parser.numbers[i]);
  }
  return step;
}

}  // namespace plenor::improc
