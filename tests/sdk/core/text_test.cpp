// What users write: parameters, XML and text files.
#include "plenor/abi/text_file.hpp"
#include "plenor/core/parameters.hpp"
#include "plenor/core/xml.hpp"
#include "support/harness.hpp"

namespace plenor::test {
namespace {

using Type = Parameter::Type;
using Integers = std::vector<std::int64_t>;

Attributes parsed(Type type, const Attributes& value) {
  return check_parameter(Parameter::of(type, "some_name", ""), value);
}

TEST(Parameters, TextBecomesTypedValues) {
  EXPECT_EQ(parsed(Type::integer, " +1e3 "), 1000);
  EXPECT_EQ(parsed(Type::real, "-2.5"), -2.5);
  EXPECT_EQ(parsed(Type::real, 3), 3.0);
  EXPECT_EQ(parsed(Type::flag, "No"), false);
  EXPECT_EQ(parsed(Type::region, "1, 2,3,4"), (Integers{1, 2, 3, 4}));
  EXPECT_EQ(parsed(Type::size, "30"), (Integers{30, 30}));
  EXPECT_EQ(parsed(Type::size, "640x480"), (Integers{640, 480}));
  EXPECT_EQ(parsed(Type::spans, "0:5,9:1"), (Integers{0, 5, 9, 1}));
  EXPECT_EQ(parsed(Type::reals, "-1:2:4"), (std::vector<double>{-1, 0, 1, 2}));
  EXPECT_EQ(parsed(Type::reals, std::vector{0.1, 1e-300}), (std::vector{0.1, 1e-300}));
  EXPECT_EQ(check_parameter(Parameter::real("level", "").or_words({"otsu"}), "otsu"), "otsu");
}

TEST(Parameters, AMistakeNamesTheFlagAndTheCause) {
  const std::vector<std::tuple<Type, const char*, const char*>> mistakes{
      {Type::real, "0,5", "--some-name: '0,5' is not a number; write a decimal point"},
      {Type::real, "nan", "not a number"},
      {Type::integer, "2.5", "not a whole number"},
      {Type::region, "1,2,3", "x,y,width,height"},
      {Type::region, "0,0,0,4", "no width"},
      {Type::region, "9223372036854775807,0,1,1", "too large"},
      {Type::reals, "0:1", "first:last:count"},
      {Type::reals, "0:1:0", "count"}};
  for (const auto& mistake : mistakes) {
    EXPECT_TRUE(throws(Status::wrong_call, std::get<2>(mistake),
                       [&] { parsed(std::get<0>(mistake), std::get<1>(mistake)); }));
  }
}

TEST(Parameters, AGroupGetsItsDefaultsAndIsCheckedWhole) {
  const std::vector parameters{Parameter::real("z_a", "The depth").above(0),
                               Parameter::choice("method", "", {"dense", "events"}),
                               Parameter::integer("seed", "").optional()};
  const auto with = [&](const Attributes& given) {
    return [&, given] { check_parameters(parameters, given); };
  };
  EXPECT_EQ(check_parameters(parameters, Attributes::group({{"z-a", "2"}})),
            Attributes::group({{"z_a", 2.0}, {"method", "dense"}}));
  EXPECT_TRUE(throws(Status::wrong_call, "--z-a is missing: The depth", with({})));
  EXPECT_TRUE(throws(Status::wrong_call, "must be above 0", with(Attributes::group({{"z_a", 0}}))));
  EXPECT_TRUE(throws(Status::wrong_call, "did you mean --method?",
                     with(Attributes::group({{"mehtod", 1}}))));
  EXPECT_TRUE(throws(Status::wrong_call, "did you mean events?",
                     with(Attributes::group({{"z_a", 1}, {"method", "event"}}))));
}

TEST(Parameters, SizesInBytesTakeBinaryUnits) {
  EXPECT_EQ(parse_bytes("--memory", "512M"), 512U << 20U);
  EXPECT_EQ(parse_bytes("--memory", "1.5 GiB"), 3U << 29U);
  EXPECT_EQ(parse_bytes("--memory", "64kb"), 65536U);
  EXPECT_EQ(parse_bytes("--memory", "100"), 100U);
  for (const char* text : {"", "M", "-1G", "0", "5X", "1,5G"}) {
    EXPECT_TRUE(throws(Status::wrong_call, "--memory", [&] { parse_bytes("--memory", text); }))
        << text;
  }
}

TEST(Xml, EveryTypeOfAttributeComesBackTheSame) {
  const Attributes tree = Attributes::group({
      {"flag", true},
      {"name", "<a & \"b\">"},
      {"spaces", " kept\n"},
      {"not an XML name", 0.1},
      {"integers", Integers{-1, 1LL << 60}},
      {"no_reals", std::vector<double>()},
      {"texts", std::vector<std::string>{"a,b", "", "Γ"}},
      {"nested", Attributes::group({{"empty", Attributes::group()}, {"version", 3}})},
      {"list", Attributes::list().push_back(1).push_back(Attributes::group({{"x", "y"}}))},
  });
  EXPECT_EQ(from_xml(parse_xml(to_xml(tree), "")), tree);
  EXPECT_EQ(abi::copy(abi::AttributesView(tree).get()), tree);
}

TEST(Xml, AFileReadsTheSameHoweverItWasSaved) {
  const Folder folder;
  const std::string text = "<p>\r\n<unit>\xC2\xB5m</unit>\r\n<param name='z' value='1'/></p>";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : text) {
    if (letter != '\xC2') utf16 += {letter, '\0'};
  }
  for (const std::string& saved : {text, "\xEF\xBB\xBF" + text, utf16}) {
    EXPECT_EQ(from_xml(read_xml(folder.write("p.xml", saved))),
              Attributes::group({{"unit", "\xC2\xB5m"}, {"z", "1"}}));
  }
}

TEST(Xml, AMistakeIsNamedByItsLine) {
  const auto reading = [](const std::string& text) {
    return [text] { from_xml(parse_xml(text, "p.xml")); };
  };
  EXPECT_TRUE(throws(Status::failed, "p.xml:3: malformed", reading("<p>\n<a>\n</b></p>")));
  EXPECT_TRUE(
      throws(Status::failed, "p.xml:2: 'a' is given twice", reading("<p><a>1</a>\n<a>2</a></p>")));
  EXPECT_TRUE(throws(Status::failed, "p.xml:1: '1,5'", reading("<p><a type='real'>1,5</a></p>")));
  EXPECT_TRUE(throws(Status::failed, "stray text", reading("<p>z=1</p>")));
  EXPECT_TRUE(throws(Status::failed, "version 2", reading("<p version='2'/>")));
  std::string deep;
  for (int level = 0; level < 100; ++level) deep = concat("<a>", deep, "</a>");
  EXPECT_TRUE(throws(Status::failed, "nested", reading(deep)));
}

TEST(Text, NumbersInNamesSortByValue) {
  std::vector<std::string> names{"1/f70.bin", "10/f1.bin", "1/f9.bin", "2/f01.bin", "1/f9"};
  std::sort(names.begin(), names.end(), natural_less);
  EXPECT_EQ(join(names, " "), "1/f9 1/f9.bin 1/f70.bin 2/f01.bin 10/f1.bin");
}

}  // namespace
}  // namespace plenor::test
