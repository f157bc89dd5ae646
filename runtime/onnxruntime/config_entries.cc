#include "runtime/onnxruntime/config_entries.h"

#include "tenon/report.h"

namespace tenon::ort {
namespace {

constexpr std::string_view kDataFolder = "session.model_external_initializers_file_folder_path";
constexpr std::string_view kDisabledOptimizers = "optimization.disable_specified_optimizers";
constexpr std::string_view kDisableQdq = "session.disable_quant_qdq";

// Any other key is the program's own, or is for a provider that cannot be added.
constexpr std::string_view kNamespaces[] = {"session.", "optimization.", "ep.context_enable"};

// Each is a key, or the start of several.
constexpr std::string_view kHints[] = {
    // Threads and memory.
    "session.intra_op.",
    "session.inter_op.",
    "session.force_spinning_stop",
    "session.dynamic_block_base",
    "session.disable_prepacking",
    "session.use_",
    // Steps of onnxruntime's optimizer that leave the results alone.
    "session.disable_aot_function_inlining",
    "session.disable_qdq_constant_folding",
    "session.graph_optimizations_loop_level",
    "session.qdqisint8allowed",
    "optimization.minimal_build_optimizations",
    // These allow an approximation that tenon does not make, or forbid one.
    "session.set_denormal_as_zero",
    "session.x64quantprecision",
    "session.disable_double_qdq_remover",
    "session.enable_quant_qdq_cleanup",
    "session.enable_dq_matmulnbits_fusion",
    "session.qdq_matmulnbits_",
    "optimization.enable_gelu_approximation",
    "optimization.enable_cast_chain_elimination",
};

bool StartsWithAny(std::string_view key, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return key.starts_with(prefix); });
}

bool IsSupported(std::string_view key, std::string_view value) {
  if (key == kDataFolder || key == kDisabledOptimizers || key == kDisableQdq) return true;
  if (!StartsWithAny(key, kNamespaces) || StartsWithAny(key, kHints)) return true;
  if (key.ends_with("_model_format") && value == "ONNX") return true;
  // Turning a feature off asks for nothing.
  return value.empty() || value == "0";
}

// Whether `name` is in a list that commas or semicolons separate.
bool Lists(std::string list, std::string_view name) {
  std::ranges::replace(list, ';', ',');
  return ("," + list + ",").find(std::string(",").append(name).append(",")) != std::string::npos;
}

}  // namespace

void CheckConfigEntry(std::string_view key, std::string_view value) {
  Require(!key.empty(), "the key is empty");
  if (!IsSupported(key, value))
    Fail(ORT_NOT_IMPLEMENTED, "tenon cannot honour the config entry ", key, " = ", value);
}

void ApplyConfigEntries(const Entries& entries, SessionOptions& options) {
  // An optimizer that tenon does not have is off already.
  if (const char* list = Find(entries, kDisabledOptimizers)) {
    for (const TransformerInfo& transformer : Take(ListTransformers())) {
      if (Lists(list, transformer.name)) options.Disable(transformer.name);
    }
  }
  if (const char* value = Find(entries, kDisableQdq); value && value == std::string_view("1"))
    options.Disable("IntegerProductLowering");
}

const char* DataFolderOf(const Entries& entries) {
  const char* folder = Find(entries, kDataFolder);
  return folder ? folder : "";
}

}  // namespace tenon::ort
