#include "tests/support/models.h"

#include <unistd.h>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "kernels/convert.h"
#include "tests/support/seeds.h"

namespace tenon::core::test {
namespace {

struct AttributeSpeller {
  std::string operator()(std::monostate /*nothing*/) const { return "?"; }
  std::string operator()(const Tensor& tensor) const { return Spell(tensor); }
  std::string operator()(const Type& type) const { return ToString(type); }
  std::string operator()(const std::string& text) const { return text; }
  template <class T>
  std::string operator()(const T& value) const {
    if constexpr (std::is_arithmetic_v<T>) {
      return absl::StrCat(value);
    } else {
      return absl::StrCat("[", absl::StrJoin(value, ", "), "]");
    }
  }
};

class Outliner {
 public:
  std::string text;

  void Add(const Graph& graph, const std::string& indent) {
    absl::StrAppend(&text, indent, graph.notes().attribute, "(", List(graph.inputs()), ")\n");
    for (const Node& node : graph.nodes()) {
      std::vector<std::string> attributes;
      for (const Attribute& attribute : node.op().attributes()) {
        attributes.push_back(absl::StrCat(" ", attribute.name, "=",
                                          std::visit(AttributeSpeller(), attribute.value)));
      }
      std::ranges::sort(attributes);
      const std::string inputs = List(node.inputs());
      absl::StrAppend(&text, indent, "  ", List(node.outputs()), " = ", node.op().name(),
                      absl::StrJoin(attributes, ""), " (", inputs, ")\n");
      for (const Graph* subgraph : node.subgraphs()) {
        if (!subgraph->is_callee()) Add(*subgraph, indent + "    ");
      }
    }
    absl::StrAppend(&text, indent, "  return ", List(graph.return_node().inputs()), "\n");
  }

 private:
  std::string List(absl::Span<const Value* const> values) {
    return absl::StrJoin(values, ", ", [&](std::string* out, const Value* value) {
      *out += !value ? "_"
              : value->is_constant()
                  ? Spell(*value->tensor())
                  : absl::StrCat("%", numbers_.try_emplace(value, numbers_.size()).first->second);
    });
  }

  absl::flat_hash_map<const Value*, size_t> numbers_;
};

}  // namespace

StatusOr<std::unique_ptr<Model>> TryParse(std::string_view text, int opset) {
  const std::string header = absl::StripLeadingAsciiWhitespace(text).starts_with('<')
                                 ? ""
                                 : absl::StrCat("<ir_version: 10, opset_import: [\"\" : ", opset,
                                                ", \"com.microsoft\" : 1]>\n");
  StatusOr<std::unique_ptr<Model>> model = ParseModelText(absl::StrCat(header, text));
  if (model.ok() && (*model)->graph().nodes().begin() != (*model)->graph().nodes().end())
    KeepSeed(**model);
  return model;
}

const Value* FindValue(const Model& model, std::string_view name) {
  for (int id = model.num_values() - 1; id >= 0; --id) {
    const Value& value = model.value(id);
    if (value.name() == name && !(value.producer() && value.producer()->is_removed()))
      return &value;
  }
  throw std::runtime_error(absl::StrCat("there is no value '", name, "'"));
}

std::string Outline(const Model& model) {
  Outliner outliner;
  outliner.Add(model.graph(), "");
  return outliner.text;
}

Tensor ParseTensor(std::string_view text) {
  return *FindValue(*Parse(absl::StrCat("g () => (t) { t = Constant <value = ", text, "> () }")),
                    "t")
              ->tensor();
}

std::string Spell(const Tensor& tensor) {
  const std::string elements =
      tensor.dtype() == DType::kString ? absl::StrJoin(tensor.values<std::string_view>(), ", ")
      : tensor.dtype() == DType::kInt64 || tensor.dtype() == DType::kInt32
          ? absl::StrJoin(tensor.ToInts(), ", ")
          : absl::StrJoin(Convert(tensor, DType::kDouble).value_or(Tensor()).ToDoubles(), ", ");
  return absl::StrCat(ToString(tensor), " {", elements, "}");
}

TemporaryFolder::TemporaryFolder() {
  static int serial = 0;
  path_ =
      std::filesystem::temp_directory_path() / absl::StrCat("tenon-test-", getpid(), "-", serial++);
  std::filesystem::create_directories(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace tenon::core::test
