#include "runtime/checking/test_plan.h"

namespace tenon::core {
namespace {

constexpr size_t kMaxSymbols = 6;
constexpr size_t kMaxBounds = 8;
constexpr int kRounds = 6;
constexpr int64_t kSizes[] = {3, 4, 2, 7, 16};
// Past what a byte, a float16 and 16 bits can count.
constexpr int64_t kLongSizes[] = {259, 2051, 65'539};
constexpr double kMaxElementsOfLongCase = 4e5;

}  // namespace

std::vector<TestCase> PlanTests(absl::Span<const Dim> dims, const DataHints& hints, bool extreme) {
  std::vector<TestCase> plan;
  const auto add = [&](DataKind kind, SizePreference sizes) {
    sizes.seed = static_cast<uint32_t>(plan.size());
    plan.push_back({{kind, kind, sizes.seed}, std::move(sizes)});
  };
  const auto add_each_kind = [&] {
    for (int i = 0; i < kNumDataKinds; ++i) {
      const auto kind = static_cast<DataKind>(i);
      if (extreme || !IsExtreme(kind)) add(kind, {kSizes[plan.size() % std::size(kSizes)]});
    }
  };
  add_each_kind();

  Symbols symbols;
  for (const Dim& dim : dims) AddSymbols(dim, symbols);
  symbols.resize(std::min(symbols.size(), kMaxSymbols));
  const auto add_size = [&](int64_t size) {
    const int64_t least = std::min<int64_t>(size, 1);
    for (size_t i = 0; i < symbols.size(); ++i) {
      SizePreference one{.size = 2, .least = least};
      one.fixed.Set(*symbols[i], size);
      add(DataKind::kWide, one);
    }
    if (symbols.size() != 1) add(DataKind::kWide, {.size = size, .spread = 0, .least = least});
  };
  add_size(1);
  add_size(0);
  // The largest bounds are the ones that ordinary sizes never meet.
  const Ints bounds = symbols.empty() ? Ints() : hints.Bounds();
  for (size_t i = bounds.size() - std::min(bounds.size(), kMaxBounds); i < bounds.size(); ++i) {
    add_size(bounds[i]);
    add_size(bounds[i] + 3);
  }
  const size_t first_long = plan.size();
  for (const int64_t size : absl::MakeSpan(kLongSizes).subspan(0, symbols.empty() ? 0 : SIZE_MAX))
    add_size(size);
  for (size_t i = first_long; i < plan.size(); ++i) plan[i].max_elements = kMaxElementsOfLongCase;

  const size_t first_repeat = plan.size();
  for (int round = 1; round < kRounds; ++round) add_each_kind();
  for (size_t i = first_repeat; i < plan.size(); ++i) plan[i].is_repeat = true;
  return plan;
}

}  // namespace tenon::core
