#include "runtime/api/plugin.h"
#include "runtime/api/settings.h"

namespace tenon {
namespace {

constexpr int kMaxThreads = 4096;

// Changes a copy of the settings, which other options may share. `change` may give a failure.
template <class Change>
SessionOptions& Edit(SessionOptions& options, const Change& change) noexcept {
  std::shared_ptr<const Settings>& impl = Access::ImplOf(options);
  if (impl && !impl->error.ok()) return options;
  try {
    auto copy = std::make_shared<Settings>(impl ? *impl : Empty<Settings>());
    if constexpr (std::is_void_v<decltype(change(*copy))>) {
      change(*copy);
    } else {
      copy->error = FromCore(change(*copy));
    }
    impl = std::move(copy);
  } catch (...) {
    static const Settings exhausted{.error = OutOfMemory()};
    impl = Unowned(exhausted);
  }
  return options;
}

template <class Enum>
core::Status SetEnum(Enum& target, Enum value, Enum last, std::string_view what) {
  if (value < Enum{} || value > last)
    return core::Invalid(static_cast<int>(value), " is not a ", what);
  target = value;
  return core::OkStatus();
}

}  // namespace

SessionOptions& SessionOptions::SetLevel(Level level) {
  return Edit(
      *this, [&](Impl& s) { return SetEnum(s.inner.pipeline.level, level, Level::kAll, "level"); });
}

SessionOptions& SessionOptions::SetThreads(int threads) {
  return Edit(*this, [&](Impl& s) {
    s.inner.threads = threads;
    return threads >= 0 && threads <= kMaxThreads
               ? core::OkStatus()
               : core::Invalid("there can be 0 to ", kMaxThreads, " threads, not ", threads);
  });
}

SessionOptions& SessionOptions::SaveOptimizedModel(const std::filesystem::path& path) {
  return Edit(*this, [&](Impl& s) { s.optimized_model = path; });
}

SessionOptions& SessionOptions::SetLogger(Logger logger) {
  return Edit(*this, [&](Impl& s) { s.logger = std::move(logger); });
}

SessionOptions& SessionOptions::OnProgress(std::function<void(std::string_view)> report) {
  return Edit(*this, [&](Impl& s) { s.on_progress = std::move(report); });
}

SessionOptions& SessionOptions::CancelWhen(std::function<bool()> asked) {
  return Edit(*this, [&](Impl& s) { s.cancel_when = std::move(asked); });
}

SessionOptions& SessionOptions::SetRemedyFormat(
    std::function<std::string(const std::vector<Remedy>&)> format) {
  return Edit(*this, [&](Impl& s) {
    s.remedy_format = format ? std::move(format) : core::DescribeRemedies;
  });
}

SessionOptions& SessionOptions::MapWeights(bool map) {
  return Edit(*this, [&](Impl& s) { s.map_weights = map; });
}

SessionOptions& SessionOptions::SetValue(std::string_view input, const Tensor& value) {
  return Edit(*this, [&](Impl& s) -> core::Status {
    auto& values = s.inner.overrides.values;
    std::erase_if(values, [&](const auto& entry) { return entry.first == input; });
    ASSIGN_OR_RETURN(core::Tensor own, ToCore(value.Clone()));
    values.emplace_back(input, std::move(own));
    return core::OkStatus();
  });
}

SessionOptions& SessionOptions::SetInputShape(std::string_view input,
                                              const std::vector<Extent>& shape) {
  return Edit(*this, [&](Impl& s) {
    if (std::ranges::any_of(shape, [](const Extent& extent) { return extent.size < -1; }))
      return core::Invalid("the shape of '", input, "' has a negative size");
    s.inner.overrides.shapes.emplace_back(input, *ToCore(Type{.shape = shape}).shape);
    return core::OkStatus();
  });
}

SessionOptions& SessionOptions::SetDim(std::string_view name, int64_t size) {
  return Edit(*this, [&](Impl& s) {
    auto& dims = s.inner.overrides.dims;
    std::erase_if(dims, [&](const auto& dim) { return dim.first == name; });
    dims.emplace_back(name, size);
    return size >= 0 ? core::OkStatus() : core::Invalid("the dim '", name, "' cannot be ", size);
  });
}

SessionOptions& SessionOptions::FreezeInitializers(bool freeze) {
  return Edit(*this, [&](Impl& s) { s.inner.overrides.freeze_initializers = freeze; });
}

SessionOptions& SessionOptions::Assume(std::string_view condition) {
  return Edit(*this, [&](Impl& s) {
    if (condition == "none") {
      s.inner.guess = false;
    } else {
      s.inner.assumptions.given.emplace_back(condition);
    }
  });
}

SessionOptions& SessionOptions::AddSignature(std::string_view signature) {
  return Edit(*this, [&](Impl& s) { s.inner.assumptions.signatures.emplace_back(signature); });
}

SessionOptions& SessionOptions::SetOpset(int opset) {
  return Edit(*this, [&](Impl& s) {
    s.target.operators.opset = opset;
    return opset == 0 || (opset >= core::kFirstOpset && opset <= core::kLastOpset)
               ? core::OkStatus()
               : core::Invalid("the opset can be ", core::kFirstOpset, " to ", core::kLastOpset,
                               ", not ", opset);
  });
}

SessionOptions& SessionOptions::StandardOps(bool only) {
  return Edit(*this, [&](Impl& s) { s.target.operators.standard_only = only; });
}

SessionOptions& SessionOptions::SetPrecision(DType precision) {
  return Edit(*this, [&](Impl& s) {
    s.target.precision = precision;
    return precision == DType::kFloat16 || precision == DType::kFloat
               ? core::OkStatus()
               : core::Invalid("the precision can be float16 or float, not ", ToCore(precision));
  });
}

SessionOptions& SessionOptions::CutAt(const std::vector<std::string>& tensors) {
  return Edit(*this, [&](Impl& s) { s.cut_at = tensors; });
}

SessionOptions& SessionOptions::OutputsOnly(const std::vector<std::string>& tensors) {
  return Edit(*this, [&](Impl& s) { s.outputs_only = tensors; });
}

SessionOptions& SessionOptions::Disable(std::string_view transformer) {
  return Edit(*this, [&](Impl& s) { s.inner.pipeline.disabled.emplace_back(transformer); });
}

SessionOptions& SessionOptions::RunOnly(const std::vector<std::string>& transformers) {
  return Edit(*this, [&](Impl& s) { s.inner.pipeline.only = transformers; });
}

SessionOptions& SessionOptions::SetCheck(Check check) {
  return Edit(*this, [&](Impl& s) {
    return SetEnum(s.inner.pipeline.check, check, Check::kShapes, "way to check");
  });
}

SessionOptions& SessionOptions::CheckOn(const std::vector<Input>& inputs) {
  return Edit(*this, [&](Impl& s) {
    for (auto& [name, datum] : s.real_inputs.emplace_back(inputs)) {
      std::vector<Tensor> items = datum.sequence();
      for (Tensor& item : items) item = item.Clone();
      if (datum.is_absent()) continue;
      datum = datum.is_sequence() ? Datum::Sequence(items)
              : datum.is_map()    ? Datum::Map(datum.keys().Clone(), datum.tensor().Clone())
                                  : datum.tensor().Clone();
    }
  });
}

SessionOptions& SessionOptions::CheckOn(const std::filesystem::path& path) {
  return Edit(*this, [&](Impl& s) { s.real_input_paths.push_back(path); });
}

SessionOptions& SessionOptions::FailOnViolation(bool fail) {
  return Edit(*this, [&](Impl& s) { s.inner.pipeline.fail_on_violation = fail; });
}

SessionOptions& SessionOptions::CheckShapes(bool check) {
  return Edit(*this, [&](Impl& s) { s.inner.check_shapes = check; });
}

SessionOptions& SessionOptions::ListRewrites(bool list) {
  return Edit(*this, [&](Impl& s) { s.list_rewrites = list; });
}

SessionOptions& SessionOptions::StopAfter(int64_t rewrites) {
  return Edit(*this, [&](Impl& s) { s.inner.pipeline.stop_after = rewrites; });
}

SessionOptions& SessionOptions::WriteReproducers(const std::filesystem::path& folder) {
  return Edit(*this, [&](Impl& s) { s.reproducers = folder; });
}

SessionOptions& SessionOptions::DumpAfter(std::string_view transformer,
                                          const std::filesystem::path& folder) {
  return Edit(*this, [&](Impl& s) {
    s.dump_after = transformer;
    s.dump_folder = folder;
  });
}

SessionOptions& SessionOptions::AddTransformer(std::string_view name,
                                               const std::vector<std::string>& roots,
                                               Transformer transformer,
                                               const TransformerOptions& how) {
  return Edit(*this, [&](Impl& s) {
    if (name.empty() || !transformer)
      return core::Invalid("a transformer needs a name and a function");
    if (std::ranges::count(s.transformers, name, &Impl::AddedTransformer::name) > 0)
      return core::Invalid("the transformer ", name, " is added twice");
    s.transformers.push_back({std::string(name), roots, std::move(transformer), how});
    return SetEnum(s.transformers.back().how.stage, how.stage, Stage::kLast, "stage");
  });
}

SessionOptions& SessionOptions::AddRule(std::string_view name, const Pattern& pattern,
                                        const Pattern& replacement,
                                        std::function<bool(const Match&)> condition,
                                        const TransformerOptions& how) {
  const auto apply = [=, condition = std::move(condition)](Node node, Rewriter& rewriter) {
    const Value output = node.output(0);
    if (node.num_outputs() > 1 && output.users().empty() && !output.is_result())
      return Decline("its first output is not used");
    if (const Match match = pattern.MatchAt(node, condition))
      return rewriter.Replace(output, rewriter.Make(replacement, match));
    return Decline(condition && pattern.MatchAt(node) ? "the condition does not hold"
                                                      : "the pattern does not match");
  };
  return AddTransformer(name, pattern.roots(), apply, how);
}

SessionOptions& SessionOptions::AddOperator(std::string_view domain, std::string_view type,
                                            ShapeRule rule, Kernel kernel) {
  return Edit(*this, [&](Impl& s) {
    return s.operators.Add(domain, type, std::move(rule), std::move(kernel));
  });
}

SessionOptions& SessionOptions::LoadPlugin(const std::filesystem::path& path) {
  const Status loaded = Guard([&] { return RunPlugin(path, *this); });
  return Edit(*this, [&](Impl&) { return ToCore(loaded); });
}

const Status& SessionOptions::status() const { return (impl_ ? *impl_ : Empty<Impl>()).error; }

}  // namespace tenon
