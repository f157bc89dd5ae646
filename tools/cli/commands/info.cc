#include "absl/strings/str_format.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/printing/reports.h"

namespace tenon::cli {
namespace {

constexpr size_t kMaxListedUncounted = 5;

Json ToJson(const Extent& extent) {
  return extent.name.empty() ? Json(extent.size) : Json(extent.name);
}

// "4.09 G"
std::string Abbreviate(int64_t number) {
  auto scaled = static_cast<double>(number);
  for (const char unit : std::string_view("kMGTPE")) {
    scaled /= 1000;
    if (number >= 10'000 && scaled < 999.5) return absl::StrFormat("%.3g %c", scaled, unit);
  }
  return absl::StrCat(number);
}

std::string Spell(const Extent& extent, std::string (*format)(int64_t)) {
  return extent.name.empty() ? format(extent.size) : extent.name;
}

Rows OperatorRows(const ModelStats& stats) {
  std::vector<std::pair<std::string, int>> ops(stats.ops.begin(), stats.ops.end());
  std::ranges::stable_sort(ops, std::greater(), &std::pair<std::string, int>::second);
  Rows rows;
  for (const auto& [op, count] : ops) rows.push_back({op, absl::StrCat(count)});
  return rows;
}

void PrintCosts(const ModelInfo& info, const ModelStats& stats, size_t num_layers) {
  Rows layers = {{"", "share", "parameters", "FLOPs"}};
  for (const ModelInfo::Layer& layer : std::span(info.layers).first(num_layers)) {
    layers.push_back({layer.path, absl::StrFormat("%.1f%%", 100 * layer.share),
                      Abbreviate(layer.parameters), Spell(layer.flops, Abbreviate)});
  }
  if (num_layers > 0) PrintSection("costliest layers", layers);
  Rows uncounted;
  for (const std::string& path : info.uncounted) uncounted.push_back({path});
  if (uncounted.size() > kMaxListedUncounted + 1) {
    uncounted.resize(kMaxListedUncounted);
    uncounted.push_back(
        {absl::StrCat("and ", info.uncounted.size() - kMaxListedUncounted, " more")});
  }
  PrintSection("not counted, since their cost is not known", uncounted);
  const char* bound = uncounted.empty() ? "" : "at least ";
  PrintLine(absl::StrCat("nodes       ", stats.nodes));
  PrintLine(absl::StrCat("parameters  ", Abbreviate(info.parameters), ", in ",
                         FormatBytes(stats.weight_bytes)));
  PrintLine(absl::StrCat("FLOPs       ", bound, Spell(info.flops, Abbreviate)));
  PrintLine(absl::StrCat("peak bytes  ", bound, Spell(info.peak_bytes, FormatBytes)));
}

}  // namespace

void Info(const Arguments& arguments) {
  const Model model = Must(InferShapes(arguments.model, arguments.options));
  const ModelInfo info = Must(model.Info());
  const ModelStats& stats = model.stats_after();
  const size_t num_layers = std::min(arguments.num_layers, info.layers.size());
  if (arguments.json) {
    const auto layer_to_json = [](const ModelInfo::Layer& layer) {
      return Json{{"path", layer.path},
                  {"op", layer.op},
                  {"flops", ToJson(layer.flops)},
                  {"share", layer.share},
                  {"parameters", layer.parameters}};
    };
    return PrintJson({{"inputs", ToObject(InputRows(model))},
                      {"outputs", ToObject(OutputRows(model))},
                      {"nodes", stats.nodes},
                      {"ops", stats.ops},
                      {"parameters", info.parameters},
                      {"weight_bytes", stats.weight_bytes},
                      {"flops", ToJson(info.flops)},
                      {"peak_bytes", ToJson(info.peak_bytes)},
                      {"layers", ToArray(std::span(info.layers).first(num_layers), layer_to_json)},
                      {"uncounted", info.uncounted}});
  }
  PrintSection("inputs", InputRows(model));
  PrintSection("outputs", OutputRows(model));
  PrintSection("operators", OperatorRows(stats));
  PrintCosts(info, stats, num_layers);
}

}  // namespace tenon::cli
