#include "plenor/abi/descriptor_tree.hpp"
#include "support/harness.hpp"

namespace plenor::test {
namespace {

/// A plugin as plain C would make it, with one operation.
struct BarePlugin {
  explicit BarePlugin(const Attributes& parameters = {})
      : tree(Attributes::group(
            {{"name", "bare.op"},
             {"outputs", Attributes::list().push_back(Attributes::group({{"name", "out"}}))},
             {"parameters", parameters}})) {}

  Attributes tree;
  abi::AttributesView view{tree};
  plenor_operation operation{sizeof(operation), nullptr, view.get(),
                             [](void*, plenor_job*, plenor_error*) -> plenor_status { return 77; }};
  std::array<plenor_interface, 2> interfaces{
      {{"from.the.future", 1, nullptr}, {PLENOR_OPERATION_INTERFACE, 1, &operation}}};
  plenor_plugin plugin{sizeof(plugin), PLENOR_ABI_VERSION, sizeof(plenor_host),
                       "bare",         interfaces.data(),  2};
};

/// Why an empty registry rejects it, or "" if it does not.
std::string rejection_of(const BarePlugin& bare) {
  Registry registry(std::vector<std::string>{});
  registry.add(bare.plugin, "bare.so");
  EXPECT_EQ(registry.operations().size() + registry.rejected().size(), 1U);
  return registry.rejected().empty() ? "" : registry.rejected().front().reason;
}

TEST(Registry, LoadsEveryPluginOfTheBuild) {
  for (const auto& [path, reason] : registry().rejected()) ADD_FAILURE() << path << ": " << reason;
  EXPECT_EQ(registry().operation("cpi.reconstruct").plugin, "cpi");
}

TEST(Registry, SkipsAnInterfaceThatItDoesNotKnow) { EXPECT_EQ(rejection_of(BarePlugin()), ""); }

TEST(Registry, SaysWhyItRejectsAPlugin) {
  BarePlugin other_abi;
  other_abi.plugin.abi_version = 99;
  EXPECT_NE(rejection_of(other_abi).find("ABI version 99"), std::string::npos);
  BarePlugin newer;
  newer.plugin.least_host_size += 8;
  EXPECT_EQ(rejection_of(newer), "it needs a newer plenor");
  const BarePlugin bad_default(
      abi::to_tree(std::vector{Parameter::integer("n", "").by_default("many")}));
  EXPECT_EQ(rejection_of(bad_default), "bare.op: --n: 'many' is not a number");
}

TEST(Registry, KeepsTheFirstOfTwoPluginsWithOneName) {
  const BarePlugin bare;
  Registry registry(std::vector<std::string>{});
  registry.add(bare.plugin, "first.so");
  registry.add(bare.plugin, "second.so");
  ASSERT_EQ(registry.rejected().size(), 1U);
  EXPECT_EQ(registry.rejected()[0].path, "second.so");
  EXPECT_TRUE(throws(Status::failed, "without saying why", [&] {
    Analyser(registry).run({"bare.op", {}});
  }));
}

TEST(Registry, AFileThatIsNoLibraryCostsOnlyItself) {
  const Folder folder;
  folder.write("broken.so",
               "not a library, though it is long enough to have the header of one......");
  const Registry registry({folder / "", folder / "absent"});
  ASSERT_EQ(registry.rejected().size(), 2U);
  EXPECT_NE(registry.rejected()[0].reason.find("ELF"), std::string::npos)
      << registry.rejected()[0].reason;
  EXPECT_EQ(registry.devices().accelerators.size(), 1U);
}

}  // namespace
}  // namespace plenor::test
