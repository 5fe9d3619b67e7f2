# All that a plugin may see: headers only.
add_library(plenor_abi INTERFACE)
add_library(plenor::abi ALIAS plenor_abi)
target_include_directories(plenor_abi INTERFACE abi/include math/include)
target_compile_features(plenor_abi INTERFACE cxx_std_17)
