#include "runtime/api/pipeline_observer.h"

#include <set>

#include "graph/base/name_lookup.h"
#include "inference/engine/annotation.h"
#include "inference/explain/reports.h"
#include "transformers/checker/reproducer.h"
#include "transformers/pipeline/passes.h"

namespace tenon {

core::StatusOr<core::SessionOptions> PipelineObserver::Attach() {
  core::SessionOptions options = settings_.ForCore();
  core::PipelineOptions& hooks = options.pipeline;
  if (settings_.on_progress) {
    hooks.after_rewrite = [this](const core::Inference&) {
      settings_.Progress(absl::StrCat("optimizing: rewrite ", ++num_rewrites_));
    };
  }
  if (settings_.list_rewrites) hooks.on_outcome = std::bind_front(&PipelineObserver::Record, this);
  hooks.on_start = [this] { num_earlier_rewrites_ = rewrites_.size(); };
  hooks.on_restart = [this] {
    rewrites_.resize(num_earlier_rewrites_);
    declined_.clear();
  };
  if (!settings_.reproducers.empty())
    hooks.on_violation = std::bind_front(&PipelineObserver::WriteReproducer, this);
  if (settings_.dump_after.empty()) return options;
  std::vector<std::string> names;
  for (const core::Transformer& transformer : hooks.extra) names.push_back(transformer.name);
  for (const core::Pass& pass : core::BuiltinPasses()) names.push_back(pass.transformer.name);
  for (const core::Transformer& conversion : core::ListConversions())
    names.push_back(conversion.name);
  RETURN_IF_ERROR(
      core::FindByName("transformer", settings_.dump_after, names, std::identity()).status());
  hooks.after_turn = [this](const core::Transformer& transformer,
                            const core::Inference& inference) {
    if (transformer.name == settings_.dump_after) Dump(inference);
  };
  return options;
}

PipelineReport PipelineObserver::Finish(const core::PipelineReport& inner) {
  // Indexed by core::Violation::Invariant.
  constexpr const char* kInvariants[] = {"structure", "facts", "precision", "conduct", "values"};
  PipelineReport report{.passes = inner.passes,
                        .validated = inner.validated,
                        .not_validated = inner.not_validated,
                        .rewrites = std::move(rewrites_),
                        .declined = ListDeclined(),
                        .doubted = inner.doubted,
                        .stood_down = inner.stood_down,
                        .tolerance = inner.tolerance,
                        .compared = inner.compared,
                        .not_compared = inner.not_compared};
  for (const core::Violation& v : inner.violations) {
    report.violations.push_back({v.transformer, v.path, core::ToString(v, /*undone=*/true),
                                 kInvariants[static_cast<int>(v.invariant)], v.was, v.became,
                                 v.witness, v.problem});
    settings_.Log(Severity::kWarning, report.violations.back().report);
  }
  std::set<std::string> warned;
  for (const auto& [transformer, path, reason] : report.doubted) {
    if (!warned.insert(transformer).second) continue;
    const auto count = std::ranges::count(report.doubted, transformer, &Attempt::transformer);
    settings_.Log(
        Severity::kWarning,
        absl::StrCat(transformer, " may change a value, so ", core::Count(count, "rewrite"),
                     " of it had to be undone\n  at     ", path, "\n  why    ", reason));
  }
  for (const Attempt& down : report.stood_down)
    settings_.Log(Severity::kInfo, absl::StrCat(down.transformer, " stood down: ", down.reason));
  if (!report.not_compared.empty())
    settings_.Log(Severity::kWarning,
                  "the whole model could not be compared: " + report.not_compared);
  return report;
}

void PipelineObserver::WriteReproducer(const core::Violation& violation) {
  const auto folder =
      settings_.reproducers / absl::StrCat(++num_reproducers_, "-", violation.transformer);
  const core::Status written = violation.reproducer
                                   ? core::WriteReproducer(*violation.reproducer, folder)
                                   : core::Unsupported("no random data fits its inputs");
  settings_.Log(Severity::kWarning,
                written.ok() ? "a reproducer is in " + folder.string()
                             : absl::StrCat("there is no reproducer for ", violation.transformer,
                                            ": ", written.message()));
}

void PipelineObserver::Dump(const core::Inference& inference) {
  const auto path =
      settings_.dump_folder / absl::StrCat(settings_.dump_after, ".", ++num_dumps_, ".onnxtxt");
  const core::Status written =
      core::WriteModel(inference.model(), path, core::Annotated(inference));
  if (!written.ok()) settings_.Log(Severity::kWarning, written.message());
}

void PipelineObserver::Record(const core::Transformer& transformer, const core::Node& node,
                              const core::Outcome& outcome) {
  if (outcome.rewrote) {
    rewrites_.push_back({transformer.name, core::Path(node), std::string(outcome.reason)});
  } else {
    declined_[{node.id(), transformer.name}] = {&node, std::string(outcome.reason),
                                                transformer.roots.empty()};
  }
}

std::vector<Attempt> PipelineObserver::ListDeclined() const {
  // A transformer that looks at every node has some reason that it gives for most of them.
  constexpr int kMaxListedAlike = 10;
  std::map<std::pair<std::string, std::string>, std::vector<const Declined*>> groups;
  for (const auto& [key, declined] : declined_) {
    if (!declined.node->is_removed()) groups[{key.second, declined.reason}].push_back(&declined);
  }
  std::vector<Attempt> attempts;
  for (const auto& [key, group] : groups) {
    const auto& [name, reason] = key;
    if (group[0]->sees_every_node && group.size() > kMaxListedAlike) {
      attempts.push_back({name, "at " + core::Count(std::ssize(group), "node"), reason});
      continue;
    }
    for (const Declined* declined : group)
      attempts.push_back({name, core::Path(*declined->node), reason});
  }
  return attempts;
}

}  // namespace tenon
