// Made-up models for checks. Trained ones find nothing in noise, so they would prove nothing.
#pragma once

#include "plenor/abi/descriptor.hpp"

namespace plenor::cascade::trials {

inline constexpr int feature_count = 12;
inline constexpr int stage_count = 5;
inline constexpr int trees_per_stage = 3;

inline std::string haar_feature(int number) {
  const bool tilted = number % 3 == 0;
  const std::string corner = concat(4 + number % 4, ' ', number / 4);
  return concat("<_><rects><_>", corner, " 4 4 -1</_><_>", corner, " 2 4 2</_></rects><tilted>",
                tilted ? 1 : 0, "</tilted></_>");
}

inline std::string lbp_feature(int number) {
  return concat("<_><rect>", number % 4, ' ', number / 4, " 2 3</rect></_>");
}

/// Each tree is a toss of a coin, and a stage passes all but one window in eight.
inline std::string stage(int number, bool lbp) {
  std::string trees;
  for (int tree = 0; tree < trees_per_stage; ++tree) {
    const std::vector<int> subset(8, 0x5a3c96e1 >> (number + tree) % 2);
    trees += concat("<_><internalNodes>0 -1 ", (trees_per_stage * number + tree) % feature_count,
                    ' ', lbp ? join(subset, " ") : "0.001",
                    "</internalNodes><leafValues>-1 1</leafValues></_>");
  }
  return concat("<_><stageThreshold>-2</stageThreshold><weakClassifiers>", trees,
                "</weakClassifiers></_>");
}

inline Attributes with_model(bool lbp) {
  std::string xml =
      concat("<opencv_storage><cascade><stageType>BOOST</stageType><featureType>",
             lbp ? "LBP" : "HAAR", "</featureType><width>12</width><height>12</height><stages>");
  for (int number = 0; number < stage_count; ++number) xml += stage(number, lbp);
  xml += "</stages><features>";
  for (int number = 0; number < feature_count; ++number) {
    xml += lbp ? lbp_feature(number) : haar_feature(number);
  }
  xml += "</features></cascade></opencv_storage>";
  return Attributes::group({{"cascade", Attributes::group({{"file", "model.xml"}, {"text", xml}})},
                            {"scale_factor", 1.4},
                            {"min_neighbors", 0}});
}

inline std::vector<Trial> all() {
  const Spec image = Spec::array(DType::uint8, {29, 47});
  return {{"tilted Haar features", {image}, with_model(false)},
          {"LBP features", {image}, with_model(true)}};
}

}  // namespace plenor::cascade::trials
