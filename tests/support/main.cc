// GoogleTest's main, with --file=PATH to run the tests of one source file.
#include <gmock/gmock.h>

#include <iostream>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  std::string_view file = argc > 1 ? argv[1] : "";
  // The process of a death test gets a filter besides.
  if (absl::ConsumePrefix(&file, "--file=") && GTEST_FLAG_GET(filter) == "*") {
    std::string filter;
    const testing::UnitTest& all = *testing::UnitTest::GetInstance();
    for (int i = 0; i < all.total_test_suite_count(); ++i) {
      const testing::TestSuite& suite = *all.GetTestSuite(i);
      for (int k = 0; k < suite.total_test_count(); ++k) {
        const testing::TestInfo& test = *suite.GetTestInfo(k);
        if (std::string_view(test.file()).ends_with(file))
          absl::StrAppend(&filter, suite.name(), ".", test.name(), ":");
      }
    }
    if (filter.empty()) {
      std::cerr << file << " has no test\n";
      return 1;
    }
    GTEST_FLAG_SET(filter, filter);
  }
  return RUN_ALL_TESTS();
}
